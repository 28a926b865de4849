#include "runtime/schedule.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "core/text.hpp"
#include "runtime/cron.hpp"

namespace millrace::detail {

Schedule::Schedule(std::string_view expression, Body& value, ScheduleOptions given)
    : text(fmt::format("{} in {}", quote(trim(expression)), printable(trim(given.zone)))),
      cron(std::make_shared<Cron>(expression, given.zone)),
      options(std::move(given)) {
    value.quote_text();
    body = value.bytes();
    content_type = value.content_type();
}

std::string Schedule::name_of(Timestamp tick) const {
    // FNV-1a, because std::hash differs from one build to another.
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char byte : text + body) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    return fmt::format("{}-{:016x}", format_timestamp(tick), hash);
}

}  // namespace millrace::detail
