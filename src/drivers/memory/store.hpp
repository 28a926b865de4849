#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "drivers/memory/queue.hpp"

namespace millrace::memory {

/// An in-process broker. It answers inside each call, so it needs a thread only for messages that are delayed or
/// gathering. Hold `mutex()` for every call but `tick`.
class Store {
public:
    /// On the system's clock, with its own timer.
    Store() = default;

    /// On a clock that its owner moves, calling `tick` each time.
    explicit Store(std::shared_ptr<const Clock> clock) : clock_(std::move(clock)), timed_(false) {}

    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    ~Store();

    std::mutex& mutex() { return mutex_; }

    bool exists(const driver::Address& address) const;
    void create(const driver::Address& address);
    void remove(const driver::Address& address);

    /// The address of a new reply queue, which is not made yet.
    driver::Address new_reply_queue();

    /// Null if there is none.
    Queue* find(const driver::Address& address);

    /// False if the address does not exist.
    bool publish(const driver::Address& address, const driver::Outgoing& message);

    /// Delivers the delayed messages that are due, and says when the next will be.
    Instant tick();

private:
    struct Group {
        Queue* queue = nullptr;
        std::vector<std::string> bindings;
    };

    bool is_repeat(Queue& queue, const driver::Outgoing& message) const;
    void enqueue(Queue& queue, Original& original, Duration delay);
    void wake_by(Instant due);
    Instant wake();
    void keep_time();

    const std::shared_ptr<const Clock> clock_ = std::make_shared<Clock>();
    const bool timed_ = true;

    std::mutex mutex_;
    std::map<std::string, Queue> queues_;
    std::map<std::string, std::map<std::string, Group>> topics_;
    std::uint64_t reply_queues_ = 0;

    std::condition_variable timer_changed_;
    Instant next_due_ = never;
    bool closing_ = false;
    std::thread timer_;
};

}  // namespace millrace::memory
