#pragma once

#include <millrace/export.hpp>
#include <millrace/time.hpp>

#include <string>

namespace millrace {

enum class LogLevel { info, warning, error };

/// One line of the log. It holds no control character, and no password or body of ours.
struct LogRecord {
    LogLevel level = LogLevel::info;
    Timestamp time{};
    std::string handle{};  ///< Empty where it concerns the whole worker.
    std::string text{};
};

/// The line as the default logger writes it, without colour or a newline.
MILLRACE_API std::string to_string(const LogRecord& record);

/// The same as a JSON object, which the default logger writes under `--log json`.
MILLRACE_API std::string to_json_line(const LogRecord& record);

}  // namespace millrace
