#include "fuzz.hpp"
#include "runtime/cron.hpp"

void fuzz(std::string_view input) {
    const auto cron = unless_refused([&] { return millrace::detail::Cron{input, "Australia/Lord_Howe"}; });
    if (!cron) return;
    const millrace::Timestamp start = std::chrono::sys_days{std::chrono::year{2030} / 4 / 6};
    const auto tick = cron->first_after(start);
    require(tick > start && cron->first_after(tick) > tick, "ticks move on");
    require(cron->first_after(tick - std::chrono::milliseconds{1}) == tick, "a tick is the same from anywhere");
}
