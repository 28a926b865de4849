#pragma once

#include <fmt/core.h>

#include <charconv>
#include <iterator>
#include <string>
#include <string_view>

#include "core/refuse.hpp"

namespace millrace::admin {

inline std::string to_hex(std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) fmt::format_to(std::back_inserter(text), "{:02x}", byte);
    return text;
}

inline std::string from_hex(std::string_view text) {
    std::string bytes;
    for (; !text.empty(); text.remove_prefix(2)) {
        unsigned char byte = 0;
        if (text.size() < 2 || std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2) {
            refuse("an id or reason is not hexadecimal");
        }
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

}  // namespace millrace::admin
