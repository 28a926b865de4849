#pragma once

#include <millrace/worker.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/clock.hpp"

namespace millrace::detail {

/// Fills a Histogram. A time nearly always falls in the same bucket as the last, and then costs two additions.
class Tally {
public:
    Histogram histogram() const { return {counts_, nanoseconds_ * 1e-9}; }

    void add(Duration time) {
        if (time <= low_ || time > high_) [[unlikely]] {
            time = std::max(time, Duration{});
            const auto& bounds = Histogram::bounds;
            bucket_ = std::ranges::lower_bound(bounds, time) - bounds.begin();
            low_ = bucket_ == 0 ? Duration{-1} : bounds[bucket_ - 1];
            high_ = bucket_ == bounds.size() ? Duration::max() : bounds[bucket_];
        }
        ++counts_[bucket_];
        nanoseconds_ += static_cast<double>(time.count());
    }

private:
    decltype(Histogram::counts) counts_{};
    double nanoseconds_ = 0;
    std::size_t bucket_ = 0;
    Duration low_{}, high_{};  // That bucket's bounds.
};

/// What one handle has done so far.
struct Meter {
    /// Lets ages be worked out without a second clock being read for each message.
    void set_clocks(Instant now, Timestamp wall) { wall_at_zero = wall.time_since_epoch() - now.time_since_epoch(); }

    void add_age(Timestamp since, Instant started) {
        // A sender's timestamp may be any number, and too large to count in nanoseconds.
        constexpr Timestamp latest{std::chrono::floor<std::chrono::milliseconds>(Duration::max())};
        if (since <= Timestamp{}) return;
        message_age.add(wall_at_zero + started.time_since_epoch() - std::min(since, latest).time_since_epoch());
    }

    std::uint64_t handled = 0, failed = 0, retried = 0, dead_lettered = 0;
    Tally handler_time, message_age;
    Duration wall_at_zero{};
};

}  // namespace millrace::detail
