#include "runtime/fit.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

[[noreturn]] void cannot_honour(const std::string& why) { throw Error{ErrorCode::unsupported, why}; }

/// A held message stays unacked through all its waits. If the broker took it back, its count would start again, which
/// matters only where there is a last attempt. Adding stops once past `enough`.
Duration longest_hold(const Settings& settings, Duration enough) {
    if (settings.attempts == forever && settings.backoff_function) return {};
    if (settings.attempts == forever) return settings.backoff_after(forever);
    Duration total{};
    for (int attempt = 1; attempt < std::min(settings.attempts, 1'000'000) && total <= enough; ++attempt) {
        try {
            total += std::min(settings.backoff_after(attempt), Duration::max() - total);
        } catch (...) {
            refuse("the backoff function threw: " + describe(std::current_exception()));
        }
    }
    return total;
}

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
        cannot_honour(
            "it keeps no order, so the handle cannot be ordered; on SQS, use a queue whose name ends in .fifo");
    }
    if (std::cmp_greater(settings.batch_max, capabilities.max_window)) {
        cannot_honour(fmt::format("a batch's max is {}, and a worker may hold {} of its messages", settings.batch_max,
                                  capabilities.max_window));
    }
    if (settings.on_failure == OnFailure::block_key) {
        if (!settings.is_ordered(capabilities)) cannot_honour("OnFailure::block_key needs .ordered = true");
        if (capabilities.max_hold != Duration::max()) {
            cannot_honour(
                fmt::format("OnFailure::block_key holds a message without end, and the broker allows {}; use "
                            "OnFailure::stop or OnFailure::retry",
                            format_duration(capabilities.max_hold)));
        }
    }
    if (!holds_retries(plan, capabilities) || capabilities.max_hold == Duration::max()) return;
    if (const auto longest = longest_hold(settings, capabilities.max_hold); longest > capabilities.max_hold) {
        cannot_honour(
            fmt::format("a failing message would be held for {} or more, and the broker allows {}; lower "
                        "retry.attempts or retry.max_backoff",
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
           !capabilities.reaches_one_group || plan.route->source().address().ephemeral;
}

}  // namespace millrace::detail
