#pragma once

#include <millrace/time.hpp>

namespace millrace {

using Instant = std::chrono::steady_clock::time_point;

/// Short of the clock's end, because some standard libraries add a wait to the system's time.
inline constexpr Instant never{std::chrono::years{200}};

/// `start + wait`, or `never` where that is sooner.
constexpr Instant after(Instant start, Duration wait) { return wait > never - start ? never : start + wait; }

inline Deadline deadline_in(Duration wait) { return after(std::chrono::steady_clock::now(), wait); }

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
