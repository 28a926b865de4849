#include "admin/census.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace millrace::admin {
namespace {

using namespace std::chrono_literals;

// One look is followed by a few more rounds, so that a scrape every minute does not find counts a minute old.
constexpr int rounds_after_a_look = 6;
constexpr Duration shortest_rest = 1s, longest_rest = 10s;

}  // namespace

Census::Census(std::size_t queues, Counter counter)
    : counter_(std::move(counter)), counts_(queues), thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::vector<Count> Census::look() {
    const std::scoped_lock lock{mutex_};
    ++looks_;
    looked_.notify_one();
    return counts_;
}

void Census::run(const std::stop_token& stop) {
    std::uint64_t answered = 0;
    int rounds_left = 0;
    while (!stop.stop_requested()) {
        std::unique_lock lock{mutex_};
        const auto next = rounds_left > 0 ? deadline_in(longest_rest) : never;
        const bool looked = looked_.wait_until(lock, stop, next, [&] { return looks_ != answered; });
        rounds_left = looked ? rounds_after_a_look : rounds_left - 1;
        answered = looks_;
        lock.unlock();

        const auto start = Clock{}.now();
        count_all(stop);

        // A broker that finds counting hard is asked less often.
        const auto rest = std::clamp<Duration>(4 * (Clock{}.now() - start), shortest_rest, longest_rest);
        lock.lock();
        looked_.wait_for(lock, stop, rest, [] { return false; });
    }
}

void Census::count_all(const std::stop_token& stop) {
    for (std::size_t queue = 0; queue < counts_.size() && !stop.stop_requested(); ++queue) {
        Count count;
        try {
            count.stats = counter_(queue);
        } catch (const std::exception& error) {
            count.error = printable(error.what());
        }
        count.time = Clock{}.now();
        const std::scoped_lock lock{mutex_};
        counts_[queue] = std::move(count);
    }
}

}  // namespace millrace::admin
