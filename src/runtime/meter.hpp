#pragma once

#include <millrace/worker.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/clock.hpp"

namespace millrace::detail {

/// Fills a Histogram. The search starts from the last bucket, which is nearly always the next one too.
class Tally {
public:
    const Histogram& histogram() const { return histogram_; }

    void add(Duration time) {
        time = std::max(time, Duration{});
        while (bucket_ > 0 && time <= Histogram::bounds[bucket_ - 1]) --bucket_;
        while (bucket_ < Histogram::bounds.size() && time > Histogram::bounds[bucket_]) ++bucket_;
        ++histogram_.counts[bucket_];
        histogram_.seconds += static_cast<double>(time.count()) * 1e-9;
    }

private:
    Histogram histogram_;
    std::size_t bucket_ = 0;
};

/// What one handle has done so far.
struct Meter {
    /// Lets ages be worked out without a second clock being read for each message.
    void set_clocks(Instant now, Timestamp wall) { wall_at_zero = wall.time_since_epoch() - now.time_since_epoch(); }

    void add_age(Timestamp since, Instant started) {
        // A sender's timestamp may be any number, and too large to count in nanoseconds.
        const auto now = std::chrono::floor<std::chrono::milliseconds>(wall_at_zero + started.time_since_epoch());
        if (since > Timestamp{}) message_age.add(now - std::min(since.time_since_epoch(), now));
    }

    std::uint64_t handled = 0, failed = 0, retried = 0, dead_lettered = 0;
    Tally handler_time, message_age;
    Duration wall_at_zero{};
};

}  // namespace millrace::detail
