#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/clock.hpp"

namespace millrace {

/// Wakes one thread's loop. A ring while it is awake ends its next wait at once.
class Alarm {
public:
    void ring() {
        {
            const std::scoped_lock lock{mutex_};
            if (std::exchange(rung_, true)) return;
        }
        changed_.notify_one();
    }

    /// True if it rang.
    bool wait_until(Instant time) {
        std::unique_lock lock{mutex_};
        if (time != Instant{}) changed_.wait_until(lock, time, [this] { return rung_; });
        return std::exchange(rung_, false);
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool rung_ = false;
};

}  // namespace millrace
