#pragma once

#include <millrace/handle.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/clock.hpp"

namespace millrace::admin {

/// The latest try at counting one queue.
struct Count {
    Stats stats{};                  ///< All empty if it failed.
    std::optional<Instant> time{};  ///< Empty before the first try.
    std::string error{};
};

/// Asks brokers for counts on a thread of its own, and only while someone is looking. Any thread may use it.
/// Destroying it waits for the one count that is under way, since a driver's call cannot be cut short.
class Census {
public:
    /// Blocks briefly, and gives the counts of the queue with this index or throws.
    using Counter = std::function<Stats(std::size_t)>;

    Census(std::size_t queues, Counter counter);

    /// Never blocks. Gives what is known, and has it brought up to date.
    std::vector<Count> look();

private:
    void run(const std::stop_token& stop);
    void count_all(const std::stop_token& stop);

    const Counter counter_;
    std::mutex mutex_;
    std::condition_variable_any looked_;
    std::vector<Count> counts_;
    std::uint64_t looks_ = 0;
    std::jthread thread_;
};

}  // namespace millrace::admin
