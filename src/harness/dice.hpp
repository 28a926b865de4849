#pragma once

#include <millrace/test.hpp>

#include <cstdint>
#include <deque>
#include <mutex>
#include <random>
#include <string>

namespace millrace::detail {

/// A simulation's source of chance, and its record of what happened. Any thread may use it.
class Dice {
public:
    /// Throws Error for a chance that is out of range.
    Dice(std::uint64_t seed, const test::Faults& faults);

    std::uint64_t seed() const { return seed_; }

    /// Whether this fault strikes now.
    bool roll(double test::Faults::* fault);

    std::string new_id();
    void set_time(Duration elapsed);
    void note(std::string_view event);
    std::string report() const;

private:
    const std::uint64_t seed_;
    const test::Faults faults_;

    mutable std::mutex mutex_;  // Guards all below.
    std::mt19937_64 random_;
    std::uint64_t ids_ = 0, notes_ = 0;
    Duration elapsed_{};
    std::deque<std::pair<Duration, std::string>> trace_;
};

}  // namespace millrace::detail
