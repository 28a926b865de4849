#pragma once

#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>

namespace bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// What a process has used. Subtract two readings for the cost of what lay between them.
struct Usage {
    /// `who` is as for `getrusage`.
    static Usage now(int who = RUSAGE_SELF);
    Usage operator-(const Usage& earlier) const;

    Seconds wall{}, cpu{};
    std::int64_t allocations = 0;  ///< By `new` in this process, so none of a C library's.
    std::int64_t sleeps = 0;       ///< Times that a thread blocked.
};

/// Measures from the first message that handlers count to the last, which leaves out starting and stopping.
class Course {
public:
    explicit Course(std::int64_t messages) : messages_(messages) {}

    /// Any thread may call it.
    void count(std::int64_t more = 1) {
        const auto before = counted_.fetch_add(more, std::memory_order_relaxed);
        if (before == 0) first_.set_value(Usage::now());
        if (before < messages_ && before + more >= messages_) last_.set_value(Usage::now());
    }

    /// Blocks until all are counted, and throws if they stop coming.
    Usage finish();

private:
    const std::int64_t messages_;
    std::atomic<std::int64_t> counted_ = 0;
    std::promise<Usage> first_, last_;
};

}  // namespace bench
