#pragma once

// The thin, typed edge between users' values and the compiled code, which deals in bytes.

#include <millrace/codec.hpp>
#include <millrace/export.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace {

class Message;

/// Publish `tombstone` with a key to delete that key from a compacted Kafka topic.
struct Tombstone {};
inline constexpr Tombstone tombstone;

}  // namespace millrace

namespace millrace::detail {

template <class T>
concept UsesJson = requires { typename Codec<T>::JsonMapping; };

/// A value, encoded for the length of one call. It borrows this thread's buffer, so encoding allocates nothing.
class MILLRACE_API Body {
public:
    template <class T>
    explicit Body(const T& value) {
        if constexpr (std::is_same_v<T, Message>) {
            forwarded_ = &value;
            bytes_ = value.body();
            content_type_ = value.content_type();
            tombstone_ = value.is_tombstone();
        } else if constexpr (std::is_same_v<T, Tombstone>) {
            tombstone_ = true;
        } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
            bytes_ = value;
            content_type_ = "text/plain";
            text_ = true;
        } else if constexpr (std::is_convertible_v<const T&, std::span<const std::byte>>) {
            const std::span<const std::byte> raw = value;
            bytes_ = {reinterpret_cast<const char*>(raw.data()), raw.size()};
            content_type_ = "application/octet-stream";
        } else {
            encode(value);
        }
    }
    Body(const Body&) = delete;
    Body& operator=(const Body&) = delete;
    ~Body() {
        if (borrowed_) give_back();
    }

    /// Turns a raw string into a JSON string, as jobs and events need. Any other body stays as it is.
    void quote_text();

    std::string_view bytes() const noexcept { return bytes_; }
    std::string_view content_type() const noexcept { return content_type_; }

    bool is_tombstone() const noexcept { return tombstone_; }

    /// The message that is being passed on, if that is what this is.
    const Message* forwarded() const noexcept { return forwarded_; }

private:
    void borrow();
    void give_back() noexcept;

    template <class T>
    void encode(const T& value) {
        if constexpr (UsesJson<T>) {
            borrow();
            append_json(buffer_, value);
            bytes_ = buffer_;
            content_type_ = Codec<T>::content_type;
        } else {
            // The buffer holds the type too, since a function may return it by value.
            buffer_ = Codec<T>::encode(value);
            const auto size = buffer_.size();
            if constexpr (requires { Codec<T>::content_type(); }) {
                buffer_ += Codec<T>::content_type();
            } else {
                buffer_ += Codec<T>::content_type;
            }
            bytes_ = std::string_view{buffer_}.substr(0, size);
            content_type_ = std::string_view{buffer_}.substr(size);
        }
    }

    std::string buffer_;
    std::string_view bytes_, content_type_;
    const Message* forwarded_ = nullptr;
    bool text_ = false, tombstone_ = false, borrowed_ = false;
};

/// What a value is decoded from: part of a document that has been parsed already, or else bytes.
struct Source {
    std::string_view bytes{};
    std::optional<JsonView> json{};
    bool quoted_text = false;     ///< A string is written as JSON in the bytes.
    const void* owner = nullptr;  ///< Tells one message from another.
};

/// Rethrows the current exception as the fault of the message, which no retry can mend.
[[noreturn]] MILLRACE_API void throw_undecodable(const Source& source);

template <class T>
T decode(const Source& source) try {
    if constexpr (std::is_same_v<T, std::vector<std::byte>>) {
        const auto raw = std::as_bytes(std::span{source.bytes});
        return T(raw.begin(), raw.end());
    } else if constexpr (std::is_same_v<T, std::string>) {
        if (source.json) return read_json<T>(*source.json);
        return source.quoted_text ? from_json<T>(source.bytes) : T(source.bytes);
    } else if constexpr (UsesJson<T>) {
        return source.json ? read_json<T>(*source.json) : from_json<T>(source.bytes);
    } else {
        return source.json ? Codec<T>::decode(source.json->dump()) : Codec<T>::decode(source.bytes);
    }
} catch (...) {
    throw_undecodable(source);
}

}  // namespace millrace::detail
