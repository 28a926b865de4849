#pragma once

#include <millrace/driver.hpp>
#include <millrace/message.hpp>

#include <cstdint>
#include <optional>
#include <string>

#include "client/sweep_tap.hpp"
#include "core/clock.hpp"

namespace millrace::detail {

/// Tells the messages that were there when a sweep began from those that came later, and says when all the former have
/// been seen. No broker marks that place, so it goes by the sweep's own mark, the queue's depth and the messages'
/// times.
class Horizon {
public:
    /// Blocks to ask for the depth, and throws.
    Horizon(driver::Driver& driver, driver::Address address, const driver::Capabilities& capabilities,
            const Clock& clock, Duration timeout);

    /// The most messages that can have been there, where that is known.
    std::optional<std::uint64_t> most() const { return most_; }

    /// Counts the message unless it is late. `marked` says that this sweep has sent it.
    bool admits(const Message& message, bool marked);

    /// The sweep has just been at work, or without its link, so the broker's silence until now means nothing.
    void busy(Instant now);

    /// Call it whenever nothing is waiting or under way, with a status from before that was seen. It probes as it needs
    /// to, and throws if the broker has messages but will not deliver them.
    bool reached(driver::Consumer& consumer, const Tap::Status& status, Instant now);

    bool all_counted() const { return most_ && admitted_ >= *most_; }

    /// When `reached` may next change its mind with no word from the broker.
    Instant next_look() const;

    /// Blocks, once the sweep's consumer has closed, while its queue is still taking back what it kept. RabbitMQ does
    /// that after it has confirmed the close, and a sweep that began meanwhile would count too few.
    void await_return(std::uint64_t kept, std::uint64_t acked) const;

private:
    driver::Driver& driver_;
    const driver::Address address_;
    const Clock& clock_;
    const Duration timeout_;
    Timestamp start_;
    std::optional<std::uint64_t> most_;
    Duration least_silence_{};

    std::uint64_t admitted_ = 0, probes_ = 0;
    bool probe_stands_ = false;  // Nothing has been admitted since the latest was asked.
    bool late_since_busy_ = false;
    Instant silent_since_{}, next_probe_{};
};

}  // namespace millrace::detail
