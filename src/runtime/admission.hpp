#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/clock.hpp"

namespace millrace::detail {

/// Whether a handle may start another attempt: by its rate, by its circuit breaker, and by `--max-jobs`.
class Admission {
public:
    Admission(Duration between_starts, std::shared_ptr<std::atomic<std::uint64_t>> attempts_left)
        : between_starts_(between_starts), attempts_left_(std::move(attempts_left)) {}

    /// False for a handle that none of this concerns just now, which need call nothing else.
    bool limited() const { return between_starts_ != Duration{} || attempts_left_ || breaker_ != Breaker::closed; }

    bool allows() const { return !too_soon_ && breaker_ <= Breaker::wants_probe && !spent(); }
    bool spent() const { return attempts_left_ && *attempts_left_ == 0; }

    bool tripped() const { return breaker_ == Breaker::open; }
    bool wants_probe() const { return breaker_ == Breaker::wants_probe; }
    bool probing() const { return wants_probe() || breaker_ == Breaker::probe_running; }

    void tick(Instant now) {
        too_soon_ = now < next_start_;
        if (tripped() && now >= pause_ends_) breaker_ = Breaker::wants_probe;
    }

    /// When `tick` will next change anything. A high rate is served a millisecond at a time.
    Instant next_tick(Instant now) const {
        const auto start = between_starts_ < shortest_sleep ? now + shortest_sleep : next_start_;
        return std::min(too_soon_ ? start : never, tripped() ? pause_ends_ : never);
    }

    /// Takes one of the worker's attempts, which another handle may have been quicker to do.
    bool reserve() {
        if (!attempts_left_) return true;
        auto left = attempts_left_->load();
        while (left > 0 && !attempts_left_->compare_exchange_weak(left, left - 1)) {
        }
        return left > 0;
    }

    void unreserve() {
        if (attempts_left_) ++*attempts_left_;
    }

    /// True if this attempt is the probe. `more` says whether others wait behind it.
    bool start(Instant now, bool more) {
        next_start_ = after(std::max(next_start_, now - (backlogged_ ? made_up : Duration{})), between_starts_);
        too_soon_ = now < next_start_;
        backlogged_ = more;
        if (!wants_probe()) return false;
        breaker_ = Breaker::probe_running;
        return true;
    }

    /// The attempt ran no handler.
    void refund() {
        next_start_ -= between_starts_;
        unreserve();
    }

    void trip(Instant until) {
        pause_ends_ = tripped() ? std::max(pause_ends_, until) : until;
        breaker_ = Breaker::open;
    }

    /// The probe is over, and has not tripped the breaker. If it told nothing, another is wanted. True if it closes.
    bool probed(bool told) {
        if (breaker_ != Breaker::probe_running) return false;
        breaker_ = told ? Breaker::closed : Breaker::wants_probe;
        return told;
    }

private:
    enum class Breaker { closed, wants_probe, probe_running, open };

    static constexpr Duration shortest_sleep = std::chrono::milliseconds{1};

    /// Timers fire late. This much lateness is made up for, so that the rate is reached; time spent idle is not.
    static constexpr Duration made_up = std::chrono::milliseconds{5};

    const Duration between_starts_;
    const std::shared_ptr<std::atomic<std::uint64_t>> attempts_left_;
    Instant next_start_{}, pause_ends_{};
    bool too_soon_ = false, backlogged_ = false;
    Breaker breaker_ = Breaker::closed;
};

}  // namespace millrace::detail
