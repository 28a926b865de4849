#pragma once

#include <millrace/export.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace millrace {

using Duration = std::chrono::nanoseconds;
using Deadline = std::chrono::steady_clock::time_point;
using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

/// Reads "250ms", "1.5s" or "1h30m". The units are us, ms, s, m, h and d; only 0 needs none. Throws Error.
MILLRACE_API Duration parse_duration(std::string_view text);

/// The short form that `parse_duration` reads back, such as "1m30s".
MILLRACE_API std::string format_duration(Duration duration);

/// RFC 3339 in UTC, with milliseconds.
MILLRACE_API std::string format_timestamp(Timestamp time);

}  // namespace millrace
