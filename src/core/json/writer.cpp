#include <millrace/json.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace millrace::detail {
namespace {

// The compiler turns these into the machine's vector instructions. Bytes past ASCII are negative.
using Block = signed char __attribute__((vector_size(16)));
using Halves = std::uint64_t __attribute__((vector_size(16)));

Block load(const char* bytes) {
    Block block;
    std::memcpy(&block, bytes, sizeof block);
    return block;
}

Halves halves(Block flags) { return std::bit_cast<Halves>(flags); }
bool any(Halves flags) { return (flags[0] | flags[1]) != 0; }

/// These take one byte, or a block of them.
auto is_special(auto bytes) { return (bytes < ' ') | (bytes == '"') | (bytes == '\\'); }
auto needs_escape(auto bytes) { return is_special(bytes) & (bytes >= 0); }

/// Whether the text is ASCII with nothing to escape, as most is.
bool is_plain(std::string_view text) {
    if (text.size() < sizeof(Block)) {
        return std::ranges::none_of(text, [](char c) { return is_special(static_cast<signed char>(c)) != 0; });
    }
    const auto last = text.size() - sizeof(Block);
    auto found = halves(is_special(load(&text[last])));
    for (std::size_t i = 0; i < last; i += sizeof(Block)) found |= halves(is_special(load(&text[i])));
    return !any(found);
}

/// The position of the first byte to escape, or else the text's size.
std::size_t find_escape(std::string_view text) {
    std::size_t i = 0;
    while (i + sizeof(Block) <= text.size() && !any(halves(needs_escape(load(&text[i]))))) i += sizeof(Block);
    while (i < text.size() && needs_escape(static_cast<signed char>(text[i])) == 0) ++i;
    return i;
}

/// Empty for a byte that has only the \u form.
std::string_view short_escape(char c) {
    switch (c) {
        case '"': return "\\\"";
        case '\\': return "\\\\";
        case '\n': return "\\n";
        case '\r': return "\\r";
        case '\t': return "\\t";
        default: return {};
    }
}

void write_escape(JsonWriter& writer, char c) {
    if (const auto escape = short_escape(c); !escape.empty()) {
        writer.raw(escape);
    } else {
        writer.raw(c < 16 ? "\\u000" : "\\u001");
        writer.raw(std::string_view("0123456789abcdef").substr(c % 16, 1));
    }
}

constexpr std::size_t longest_number = 64;

/// Writes the fewest digits that read back as the same value, and returns their end.
template <class Number>
char* write_digits(char* start, Number value) {
    if constexpr (std::is_same_v<Number, float> || std::is_same_v<Number, double>) {
        return fmt::format_to(start, FMT_COMPILE("{}"), value);  // Much faster than to_chars on values such as 12.5.
    } else {
        return std::to_chars(start, start + longest_number, value).ptr;
    }
}

}  // namespace

void JsonWriter::flush() {
    out_.append(buffer_.data(), used_);
    used_ = 0;
}

void JsonWriter::spill(std::string_view text) {
    flush();
    out_.append(text);
}

template <class Number>
std::string_view JsonWriter::number(Number value) {
    if (capacity - used_ < longest_number) flush();
    char* start = buffer_.data() + used_;
    const std::string_view digits(start, write_digits(start, value));
    used_ += digits.size();
    return digits;
}

template <class Number>
void JsonWriter::finite(Number value, const JsonPath& path) {
    if (!std::isfinite(value)) path.fail("JSON cannot hold NaN or infinity");
    // Bare digits would be read as an integer, which has no negative zero and ends at 64 bits.
    if (std::ranges::none_of(number(value), [](char c) { return c == '.' || c == 'e'; })) raw(".0");
}

void JsonWriter::integer(std::int64_t value) { number(value); }
void JsonWriter::integer(std::uint64_t value) { number(value); }
void JsonWriter::floating(float value, const JsonPath& path) { finite(value, path); }
void JsonWriter::floating(double value, const JsonPath& path) { finite(value, path); }

void JsonWriter::floating(long double value, const JsonPath& path) {
    using Limits = std::numeric_limits<double>;
    const auto size = std::abs(value);
    if (std::isfinite(value) && value != 0 && (size > Limits::max() || size < Limits::denorm_min())) {
        path.fail("the number is outside the range of a double");
    }
    finite(value, path);
}

void JsonWriter::string(std::string_view text, const JsonPath& path) {
    raw("\"");
    if (is_plain(text)) {
        raw(text);
    } else {
        if (!is_utf8(text)) path.fail("the string is not UTF-8");
        escaped(text);
    }
    raw("\"");
}

void JsonWriter::escaped(std::string_view text) {
    for (auto at = find_escape(text); at < text.size(); at = find_escape(text)) {
        raw(text.substr(0, at));
        write_escape(*this, text[at]);
        text.remove_prefix(at + 1);
    }
    raw(text);
}

void JsonWriter::entry(std::string_view name, const JsonPath& path) {
    next();
    string(name, path);
    raw(":");
}

}  // namespace millrace::detail
