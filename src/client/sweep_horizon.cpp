#include "client/sweep_horizon.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/marks.hpp"

namespace millrace::detail {
namespace {

std::optional<std::uint64_t> total_of(const driver::Depth& depth) {
    if (!depth.ready) return std::nullopt;
    return *depth.ready + depth.in_flight.value_or(0) + depth.delayed.value_or(0);
}

}  // namespace

Horizon::Horizon(driver::Driver& driver, driver::Address address, const driver::Capabilities& capabilities,
                 const Clock& clock, Duration timeout)
    : driver_(driver), address_(std::move(address)), clock_(clock), timeout_(timeout), start_(clock.wall()) {
    // A queue that has no single order is spread over servers, and its depth is an estimate.
    const bool exact = capabilities.is_log ||
                       (capabilities.order != driver::Order::none && capabilities.order != driver::Order::native);
    if (!exact) return;
    const auto depth = driver.depth(address_, deadline_in(timeout));
    most_ = total_of(depth);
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
    constexpr auto quiet_time = std::chrono::seconds{2};
    const auto silence = now - silent_since_;
    if (probe_stands_ && status.probe >= probes_) {
        if (status.backlog == driver::Backlog::none && silence >= least_silence_) return true;
        if (silence >= quiet_time && (late_since_busy_ || status.backlog == driver::Backlog::unknown)) return true;
        probe_stands_ = false;
        next_probe_ = now + std::chrono::milliseconds{50};
    }
    if (silence > timeout_ + quiet_time) {
        throw Error{ErrorCode::timeout, "the broker has stopped delivering; another consumer may hold what is left"};
    }
    if (!probe_stands_ && now >= next_probe_) {
        probe_stands_ = true;
        consumer.probe(++probes_);
    }
    return false;
}

Instant Horizon::next_look() const { return probe_stands_ ? never : next_probe_; }

void Horizon::await_return(std::uint64_t kept, std::uint64_t acked) const {
    using namespace std::chrono_literals;
    if (kept == 0 || !most_) return;
    // Workers may take them as they come, so the count need never be reached.
    const Duration allowance = 100ms + (20us * static_cast<std::int64_t>(kept));
    auto give_up = deadline_in(allowance);
    try {
        for (std::uint64_t before = 0; std::chrono::steady_clock::now() < give_up;) {
            const auto total = total_of(driver_.depth(address_, deadline_in(timeout_))).value_or(*most_);
            if (total + acked >= *most_ || total < before) return;
            if (total > std::exchange(before, total)) give_up = deadline_in(allowance);
            std::this_thread::sleep_for(10ms);
        }
    } catch (const Error&) {
        return;  // The work is done, and they come back whether or not we see it.
    }
}

}  // namespace millrace::detail
