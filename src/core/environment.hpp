#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace millrace {

/// Empty if the variable is unset.
inline std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) return std::nullopt;
    return value;
}

}  // namespace millrace
