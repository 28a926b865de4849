#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "core/clock.hpp"
#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

/// Wakes one thread's loop. A ring is kept until the next wait.
class Bell {
public:
    void ring() {
        {
            const std::scoped_lock lock{mutex_};
            if (std::exchange(rung_, true)) return;
        }
        changed_.notify_one();
    }

    void wait_until(Instant limit) {
        std::unique_lock lock{mutex_};
        changed_.wait_until(lock, limit, [this] { return rung_; });
        rung_ = false;
    }

    /// Rings whenever `queue` stops being empty. The bell must outlive the queue's instance, or `unwatch` it.
    void watch(rd_kafka_queue_t* queue) {
        rd_kafka_queue_cb_event_enable(queue, [](rd_kafka_t*, void* bell) { static_cast<Bell*>(bell)->ring(); }, this);
    }

    static void unwatch(rd_kafka_queue_t* queue) { rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr); }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool rung_ = false;
};

/// Owns the threads of work that librdkafka may block for longer than its caller can wait. Destruction joins them.
class Background {
public:
    /// `work` must not throw.
    void run(std::function<void()> work) {
        const std::scoped_lock lock{mutex_};
        std::erase_if(running_,
                      [](const auto& each) { return each.wait_for(Duration{}) == std::future_status::ready; });
        // What the work owns is let go on its own thread, since that may block too.
        running_.push_back(
            std::async(std::launch::async, [work = std::move(work)]() mutable { std::exchange(work, {})(); }));
    }

private:
    std::mutex mutex_;
    std::vector<std::future<void>> running_;
};

}  // namespace millrace::kafka
