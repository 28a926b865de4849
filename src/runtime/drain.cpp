#include "runtime/drain.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// How long a broker that cannot say that it is empty must be silent.
constexpr auto silence = 1s;

constexpr auto between_probes = 50ms;

}  // namespace

bool Drain::is_over(std::span<const std::unique_ptr<Subscription>> subscriptions, Instant now) {
    bool idle = true;
    bool answered = asking_;
    auto backlog = driver::Backlog::none;
    std::uint64_t deliveries = 0;
    for (const auto& subscription : subscriptions) {
        // The link first: an answer then vouches for the deliveries that are counted after it.
        auto link = subscription->station().link();
        subscription->station().change([&](const Flow& flow) {
            idle = idle && link.up && flow.opened() && flow.idle();
            deliveries += flow.deliveries();
            // Blocked keys have filled its window, so what the broker has is beyond reach.
            if (flow.window_full()) link.backlog = driver::Backlog::none;
        });
        answered = answered && link.probe == ticket_;
        if (backlog != driver::Backlog::some && link.backlog != driver::Backlog::none) backlog = link.backlog;
    }
    if (std::exchange(deliveries_, deliveries) != deliveries || !idle || quiet_since_ == Instant{}) {
        quiet_since_ = now;
        asking_ = answered = false;
        if (!idle) return false;
    }
    if (answered && backlog == driver::Backlog::none) return true;
    if (answered && backlog == driver::Backlog::unknown && asked_ - quiet_since_ >= silence) return true;
    // A probe that a reconnect swallowed is never answered, so it is sent again in any case.
    if (!asking_ || now - asked_ >= (answered ? Duration{between_probes} : 5 * silence)) {
        asking_ = true;
        asked_ = now;
        ++ticket_;
        for (const auto& subscription : subscriptions) subscription->probe(ticket_);
    }
    return false;
}

}  // namespace millrace::detail
