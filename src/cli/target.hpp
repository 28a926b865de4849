#pragma once

#include <millrace/handle.hpp>

#include <string>

namespace millrace::cli {

/// The flags that say where a name is to be found.
struct Target {
    std::string url{};
    bool topic = false;
    std::string group{}, dead_letter{};

    Handle for_publishing(const std::string& name) const;
    Handle for_reading(const std::string& name) const;
};

}  // namespace millrace::cli
