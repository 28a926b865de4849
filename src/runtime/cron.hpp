#pragma once

#include <millrace/time.hpp>

#include <absl/time/time.h>

#include <bitset>
#include <string_view>

namespace millrace::detail {

/// The ticks of a five-field cron expression in one time zone. Where the clocks change, an expression for every hour
/// keeps its pace. Any other ticks once for a time that comes twice, and right after a time that is left out.
class Cron {
public:
    /// Throws Error for a bad expression, one that never ticks, or an unknown zone.
    Cron(std::string_view expression, std::string_view zone);

    Timestamp first_after(Timestamp time) const;

    /// The last tick up to `time`, which may be one.
    Timestamp last_by(Timestamp time) const;

private:
    bool has_day(absl::CivilDay day) const;
    absl::CivilMinute first_from(absl::CivilMinute minute) const;

    absl::TimeZone zone_;
    std::bitset<64> minutes_, hours_, days_, months_, weekdays_;
    bool either_day_ = false;  // Both fields for the day are given, so one match is enough.
};

}  // namespace millrace::detail
