#pragma once

#include <millrace/detail/body.hpp>
#include <millrace/options.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace millrace::detail {

class Cron;

/// What `App::schedule` was given.
struct Schedule {
    /// Throws Error for a mistake.
    Schedule(std::string_view expression, Body& value, ScheduleOptions given);

    /// Names one tick, the same in every worker and every release.
    std::string name_of(Timestamp tick) const;

    std::string text;  ///< For the log: `"0 2 * * *" in UTC`.
    std::shared_ptr<const Cron> cron;
    std::string body, content_type;
    ScheduleOptions options;
};

}  // namespace millrace::detail
