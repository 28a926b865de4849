#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/clock.hpp"

namespace millrace::detail {

/// Sizes a handle's window from its handlers' pace: a message for each slot, and a tenth of a second of work in hand.
/// It grows at once and shrinks only on a second's evidence, because resizing can mean resubscribing.
class WindowTuner {
public:
    /// With a handler slower than this, a spare message gains nothing and would keep another worker idle.
    static constexpr Duration slow = std::chrono::seconds{1};

    WindowTuner() = default;
    /// A slot takes `batch` messages at a time, and where there is a rate, they start `between_starts` apart.
    WindowTuner(int concurrency, std::optional<int> prefetch, const driver::Capabilities& capabilities, int batch = 1,
                Duration between_starts = {});

    driver::Window window() const;

    void arrived(std::size_t messages, std::size_t bytes);

    void handled(Duration took, std::size_t messages = 1) {
        handled_ += messages;
        busy_ += took;
    }

    /// `parked` messages are in the window but need no slot: they are held, deferred or being copied.
    void retune(Instant now, std::size_t parked, std::size_t busy_slots = 0);

    /// In place of `retune`, while every slot has been on one message for a `slow` time.
    void stall(Instant now, std::size_t parked);

private:
    std::uint32_t places(std::size_t busy_slots) const;
    std::uint32_t ceiling() const;
    void restart(Instant now);

    std::uint32_t concurrency_ = 1, batch_ = 1, limit_ = 1;
    Duration between_starts_{};
    std::uint32_t messages_ = 0;
    bool fixed_ = false;
    double shrink_ratio_ = 2;
    double mean_bytes_ = 0;

    Instant since_{};
    std::uint64_t handled_ = 0;
    Duration busy_{};
};

}  // namespace millrace::detail
