#include "runtime/fit.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw Error{ErrorCode::unsupported, why}; }

std::string describe_failures(const Plan& plan, const driver::Capabilities& capabilities) {
    const auto& settings = plan.settings;
    if (settings.on_failure == OnFailure::stop) return "a failure stops the worker";
    return fmt::format("attempts {}, retries wait {}, then {}",
                       settings.attempts == forever ? "unlimited" : std::to_string(settings.attempts),
                       holds_retries(plan, capabilities) ? "in the worker" : "on the broker",
                       settings.on_failure == OnFailure::block_key ? "the key is blocked"
                                                                   : quote(plan.route->dead_letters().address().name));
}

}  // namespace

void check_fit(const Plan& plan, const driver::Capabilities& capabilities) {
    const auto& settings = plan.settings;
    if (settings.is_ordered(capabilities) && capabilities.order == driver::Order::none) {
        refuse("it keeps no order, so the handle cannot be ordered; on SQS, use a queue whose name ends in .fifo");
    }
    if (settings.on_failure == OnFailure::block_key) {
        if (!settings.is_ordered(capabilities)) refuse("OnFailure::block_key needs .ordered = true");
        if (capabilities.max_hold != Duration::max()) {
            refuse(
                fmt::format("OnFailure::block_key holds a message without end, and the broker allows {}; use "
                            "OnFailure::stop or OnFailure::retry",
                            format_duration(capabilities.max_hold)));
        }
    }
    if (!holds_retries(plan, capabilities) || settings.attempts == 1) return;
    if (const auto longest = settings.backoff_after(settings.attempts - 1); longest > capabilities.max_hold) {
        refuse(fmt::format("a retry would be held for {}, and the broker allows {}; lower retry.max_backoff",
                           format_duration(longest), format_duration(capabilities.max_hold)));
    }
}

std::string describe_fit(const Plan& plan, const driver::Capabilities& capabilities) {
    const char* order = !plan.settings.is_ordered(capabilities)           ? ""
                        : capabilities.order == driver::Order::one_worker ? "in order by key within this worker, "
                                                                          : "in order by key, ";
    return fmt::format("reading {} at {} (at least once, {}, {}concurrency {}, {})", capabilities.destination,
                       plan.route->connection->redacted_url(), capabilities.durable ? "durable" : "not durable", order,
                       plan.settings.concurrency, describe_failures(plan, capabilities));
}

bool holds_retries(const Plan& plan, const driver::Capabilities& capabilities) {
    // An ephemeral queue may be gone by the time that a delayed copy comes looking for it.
    return plan.settings.hold || plan.settings.is_ordered(capabilities) || capabilities.max_delay == Duration{} ||
           plan.route->source().address().ephemeral;
}

}  // namespace millrace::detail
