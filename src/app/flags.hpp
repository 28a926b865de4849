#pragma once

#include <millrace/options.hpp>

#include <optional>
#include <string>
#include <vector>

namespace millrace::detail {

/// The command line of a program built on `App::run`.
struct Flags {
    /// Throws Error for one that makes no sense.
    static Flags parse(int argc, const char* const* argv);

    RunOptions run;
    std::optional<int> concurrency;
    std::vector<std::string> assignments;
    std::optional<std::string> log_format;
    std::string help;  ///< Empty unless it was asked for.
};

}  // namespace millrace::detail
