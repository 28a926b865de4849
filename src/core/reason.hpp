#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace millrace::marks {

/// A reason is any exception's text, and some brokers refuse a header that is long or is not clean UTF-8.
inline std::string write_reason(std::string_view text) {
    constexpr std::size_t max_bytes = 2048;
    return std::string{clip(printable(clip(text, max_bytes)), max_bytes)};
}

}  // namespace millrace::marks
