#pragma once

#include <millrace/detail/json_path.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace::detail {

/// Appends one JSON value to a string. It gathers the pieces in a buffer of its own, so that a small value costs the
/// string one append. Destroyed before `finish`, it leaves the string as it found it.
class MILLRACE_API JsonWriter {
public:
    // NOLINTNEXTLINE(*-member-init): the buffer is written before it is read.
    explicit JsonWriter(std::string& out) : out_(out), kept_(out.size()) {}
    JsonWriter(const JsonWriter&) = delete;
    JsonWriter& operator=(const JsonWriter&) = delete;

    ~JsonWriter() {
        if (out_.size() > kept_) out_.erase(kept_);
    }

    void finish() {
        flush();
        kept_ = out_.size();
    }

    /// Text that is JSON already.
    void raw(std::string_view text) {
        if (text.size() > capacity - used_) {
            spill(text);
            return;
        }
        std::char_traits<char>::copy(buffer_.data() + used_, text.data(), text.size());
        used_ += text.size();
    }

    /// Starts an array or an object.
    void open(std::string_view bracket) {
        raw(bracket);
        first_ = true;
    }

    /// Goes before each element or member.
    void next() {
        if (!first_) raw(",");
        first_ = false;
    }

    void close(std::string_view bracket) {
        raw(bracket);
        first_ = false;
    }

    /// Starts a member whose name is an identifier, and so needs no escaping.
    void field(std::string_view name) {
        next();
        raw("\"");
        raw(name);
        raw("\":");
    }

    /// Starts a member with any name.
    void entry(std::string_view name, const JsonPath& path);

    void null() { raw("null"); }
    void boolean(bool value) { value ? raw("true") : raw("false"); }
    void integer(std::int64_t value);
    void integer(std::uint64_t value);
    void floating(float value, const JsonPath& path);
    void floating(double value, const JsonPath& path);
    void floating(long double value, const JsonPath& path);
    void string(std::string_view text, const JsonPath& path);

private:
    static constexpr std::size_t capacity = 1024;

    void flush();
    void spill(std::string_view text);
    void escaped(std::string_view text);

    /// Returns the digits that it wrote.
    template <class Number>
    std::string_view number(Number value);

    template <class Number>
    void finite(Number value, const JsonPath& path);

    std::string& out_;
    std::size_t kept_;
    std::size_t used_ = 0;
    bool first_ = true;
    std::array<char, capacity> buffer_;
};

}  // namespace millrace::detail
