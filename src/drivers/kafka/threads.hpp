#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "core/alarm.hpp"
#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

/// An alarm that librdkafka's queues can ring too.
class Bell : public Alarm {
public:
    /// Rings whenever `queue` stops being empty. The bell must outlive the queue's instance, or `unwatch` it.
    void watch(rd_kafka_queue_t* queue) {
        rd_kafka_queue_cb_event_enable(queue, [](rd_kafka_t*, void* bell) { static_cast<Bell*>(bell)->ring(); }, this);
    }

    static void unwatch(rd_kafka_queue_t* queue) { rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr); }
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
