#include "drivers/stomp/java_text.hpp"

#include <cstdint>

namespace millrace::stomp {
namespace {

constexpr std::string_view java_nul = "\xC0\x80";
constexpr std::uint32_t high_surrogates = 0xD800, low_surrogates = 0xDC00, first_paired = 0x10000;

/// The number in the sequence of `size` bytes that starts `text`, or 0 if there is no such sequence.
std::uint32_t decode_sequence(std::string_view text, unsigned size) {
    if (text.size() < size) return 0;
    const std::uint32_t lead = static_cast<unsigned char>(text.front());
    if (lead >> (7 - size) != (2U << size) - 2) return 0;
    auto code = lead & (0x7FU >> size);
    for (const char c : text.substr(1, size - 1)) {
        const std::uint32_t byte = static_cast<unsigned char>(c);
        if (byte >> 6U != 2) return 0;
        code = (code << 6U) | (byte & 0x3FU);
    }
    return code;
}

void append_sequence(std::string& out, std::uint32_t code, unsigned size) {
    out += static_cast<char>((0xFF00U >> size) | (code >> (6 * (size - 1))));
    while (--size > 0) out += static_cast<char>(0x80U | ((code >> (6 * (size - 1))) & 0x3FU));
}

}  // namespace

void append_from_java(std::string& out, std::string_view text) {
    while (!text.empty()) {
        const auto high = decode_sequence(text, 3) - high_surrogates;
        const auto low = high < 0x400 ? decode_sequence(text.substr(3), 3) - low_surrogates : high;
        if (low < 0x400) {
            append_sequence(out, first_paired + (high << 10U) + low, 4);
            text.remove_prefix(6);
        } else if (text.starts_with(java_nul)) {
            out += '\0';
            text.remove_prefix(java_nul.size());
        } else {
            out += text.front();
            text.remove_prefix(1);
        }
    }
}

void append_as_java(std::string& out, std::string_view text) {
    while (!text.empty()) {
        if (const auto code = decode_sequence(text, 4); code != 0) {
            append_sequence(out, high_surrogates + ((code - first_paired) >> 10U), 3);
            append_sequence(out, low_surrogates + (code & 0x3FFU), 3);
            text.remove_prefix(4);
        } else {
            out += text.front() == '\0' ? java_nul : text.substr(0, 1);
            text.remove_prefix(1);
        }
    }
}

}  // namespace millrace::stomp
