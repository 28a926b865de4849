#include "client/sweep_horizon.hpp"

#include <algorithm>

#include "core/marks.hpp"

namespace millrace::detail {

Horizon::Horizon(driver::Driver& driver, const driver::Address& address, const driver::Capabilities& capabilities,
                 const Clock& clock, Duration timeout)
    : clock_(clock), timeout_(timeout), start_(clock.wall()) {
    // A queue that has no single order is spread over servers, and its depth is an estimate.
    const bool exact = capabilities.is_log ||
                       (capabilities.order != driver::Order::none && capabilities.order != driver::Order::native);
    if (!exact) return;
    const auto depth = driver.depth(address, deadline_in(timeout));
    if (depth.ready) most_ = *depth.ready + depth.in_flight.value_or(0) + depth.delayed.value_or(0);
    // Those in flight may be a crashed sweep's, and about to come back.
    if (depth.in_flight > 0U && capabilities.durable) least_silence_ = std::chrono::seconds{1};
}

bool Horizon::admits(const Message& message, bool marked) {
    const auto failed = marks::parse_time(message.header(marks::failed_at).value_or(""));
    const auto arrived = std::max(message.timestamp(), failed);
    // A time that is yet to come shows a wrong clock, not a late message.
    if (marked || (arrived > start_ && arrived <= clock_.wall() + std::chrono::seconds{1})) {
        late_since_busy_ = true;
        return false;
    }
    ++admitted_;
    return true;
}

void Horizon::busy(Instant now) {
    silent_since_ = now;
    next_probe_ = now + std::chrono::milliseconds{10};
    probe_stands_ = late_since_busy_ = false;
}

bool Horizon::reached(driver::Consumer& consumer, const Tap::Status& status, Instant now) {
    // A queue that others keep filling is never empty.
    constexpr auto lull = std::chrono::seconds{2};
    const auto silence = now - silent_since_;
    if (probe_stands_ && status.probe >= probes_) {
        if (status.backlog == driver::Backlog::none && silence >= least_silence_) return true;
        if (silence >= lull && (late_since_busy_ || status.backlog == driver::Backlog::unknown)) return true;
        probe_stands_ = false;
        next_probe_ = now + std::chrono::milliseconds{50};
    }
    if (silence > timeout_ + lull) {
        throw Error{ErrorCode::timeout, "the broker has stopped delivering; another consumer may hold what is left"};
    }
    if (!probe_stands_ && now >= next_probe_) {
        probe_stands_ = true;
        consumer.probe(++probes_);
    }
    return false;
}

Instant Horizon::next_look() const { return probe_stands_ ? never : next_probe_; }

}  // namespace millrace::detail
