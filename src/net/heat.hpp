#pragma once

#include <cstddef>

#include "core/clock.hpp"

namespace millrace::net {

/// Tells a stream that is worth pacing, of about 4,000 events a second or more, from one of lone events.
class Heat {
public:
    void add(std::size_t events, Instant now) {
        if (now - since_ > period) restart(now);
        count_ += events;
        if (count_ < threshold) return;
        hot_until_ = now + 3 * period;  // Long enough to bridge a broker's pause to sync its disk.
        restart(now);
    }

    bool hot(Instant now) const { return now < hot_until_; }

private:
    static constexpr Duration period = std::chrono::milliseconds{4};
    static constexpr std::size_t threshold = 16;

    void restart(Instant now) {
        since_ = now;
        count_ = 0;
    }

    Instant since_{}, hot_until_{};
    std::size_t count_ = 0;
};

}  // namespace millrace::net
