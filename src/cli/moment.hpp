#pragma once

#include <millrace/time.hpp>

#include <string>
#include <string_view>

namespace millrace::cli {

/// A time as it was typed. A date stands for its whole day, and a time with no fraction for its whole second.
struct Moment {
    Timestamp first, last;
};

/// Reads RFC 3339 or any start of it down to the date, in UTC unless it has an offset; "now"; or a duration ago.
/// Throws Error.
Moment parse_moment(std::string_view typed);

/// RFC 3339 to the second, or "-" for the epoch.
std::string brief_time(Timestamp time);

}  // namespace millrace::cli
