#pragma once

#include <millrace/time.hpp>

#include <ctime>

namespace millrace {

using Instant = std::chrono::steady_clock::time_point;

/// Short of the clock's end, because some standard libraries add a wait to the system's time.
inline constexpr Instant never{std::chrono::years{200}};

/// `start + wait`, or `never` where that is sooner.
constexpr Instant after(Instant start, Duration wait) { return wait > never - start ? never : start + wait; }

inline Deadline deadline_in(Duration wait) { return after(std::chrono::steady_clock::now(), wait); }

/// The same, but up to 10 ms later, at a fraction of the cost. It reads the time of the kernel's last tick.
inline Deadline loose_deadline_in(Duration wait) {
    constexpr std::chrono::milliseconds longest_tick{10};
    timespec tick{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    return after(Instant{std::chrono::seconds{tick.tv_sec} + std::chrono::nanoseconds{tick.tv_nsec} + longest_tick},
                 wait);
}

/// Where the runtime reads the time, so that tests can move it. This one is the system's.
class Clock {
public:
    virtual ~Clock() = default;

    virtual Instant now() const { return std::chrono::steady_clock::now(); }

    /// For times that other processes read.
    virtual Timestamp wall() const {
        return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    }
};

}  // namespace millrace
