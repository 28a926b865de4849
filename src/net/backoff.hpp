#pragma once

#include <millrace/time.hpp>

#include <algorithm>
#include <random>
#include <utility>

namespace millrace::net {

/// Waits that double from 50 ms to 3 s. Each is cut by up to half at random, so that a fleet does not return in step.
class Backoff {
public:
    Duration next() {
        const auto longest = std::exchange(ceiling_, std::min(2 * ceiling_, last));
        return Duration{std::uniform_int_distribution{longest.count() / 2, longest.count()}(random_)};
    }

    void reset() { ceiling_ = first; }

private:
    static constexpr Duration first = std::chrono::milliseconds{50}, last = std::chrono::seconds{3};

    Duration ceiling_ = first;
    std::minstd_rand random_{std::random_device{}()};
};

}  // namespace millrace::net
