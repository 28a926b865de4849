#pragma once

#include <millrace/detail/json_reader.hpp>

#include <simdjson.h>

#include <bit>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <vector>

namespace millrace::detail {

inline simdjson::dom::element element_of(JsonView view) noexcept { return std::bit_cast<simdjson::dom::element>(view); }
inline JsonView view_of(simdjson::dom::element element) noexcept { return std::bit_cast<JsonView>(element); }

/// A parser, its result and a copy of its text. It is the document that its views point to, so a view can find it.
class JsonStorage : private simdjson::dom::document {
public:
    explicit JsonStorage(std::size_t max_depth);

    /// Throws only for want of memory.
    simdjson::simdjson_result<simdjson::dom::element> parse(std::string_view text);

    /// Whether it holds more memory than is worth keeping for the next text.
    bool is_large() const noexcept { return padded_.size() > large_text; }

    /// How a number with a fraction or an exponent was written. The parser keeps only the nearest double, which cannot
    /// always tell whether a conversion is exact. The first call for a document reads the whole text again.
    static std::string_view spelling(JsonView number);

    /// Parsing reserves about 15 bytes for each byte of text.
    static constexpr std::size_t large_text = std::size_t{512} * 1024;

private:
    struct Spelling {
        std::size_t position;
        std::string_view text;
    };

    void collect_spellings(simdjson::dom::element element, std::string_view& rest) const;

    simdjson::dom::parser parser_;
    std::vector<char> padded_;
    std::string_view text_;
    mutable std::mutex mutex_;
    mutable std::vector<Spelling> spellings_;  // Guarded by mutex_, except in parse. Ascending by position.
};

}  // namespace millrace::detail
