#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace millrace::detail {

/// Counts SIGINT and SIGTERM for as long as it exists. Several may exist at once; the last puts back the old handlers.
class Signals {
public:
    Signals() {
        const std::scoped_lock lock{mutex};
        if (watchers++ > 0) return;
        struct sigaction action{};
        action.sa_handler = [](int) { ++received; };
        action.sa_flags = SA_RESTART;
        for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &action, &before[i]);
    }

    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;

    ~Signals() {
        const std::scoped_lock lock{mutex};
        if (--watchers > 0) return;
        for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &before[i], nullptr);
    }

    int count() const { return received - start_; }

private:
    static constexpr std::array numbers{SIGINT, SIGTERM};
    static inline std::atomic<int> received = 0;
    static inline std::mutex mutex;
    static inline int watchers = 0;
    static inline std::array<struct sigaction, numbers.size()> before{};

    int start_ = received;
};

}  // namespace millrace::detail
