#pragma once

// Bytes as text.

#include <optional>
#include <string>
#include <string_view>

namespace millrace {

std::string to_base64(std::string_view bytes);

/// In lower case.
std::string to_hex(std::string_view bytes);

/// Empty unless the text is whole pairs of digits.
std::optional<std::string> from_hex(std::string_view text);

}  // namespace millrace
