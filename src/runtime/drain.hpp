#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/subscription.hpp"

namespace millrace::detail {

/// Decides when a draining worker has nothing left to do. A handler may feed any handle, so all must be idle from
/// before their brokers are asked until after the last has answered.
class Drain {
public:
    /// Call it often. It sends the probes that it needs.
    bool is_over(std::span<const std::unique_ptr<Subscription>> subscriptions, Instant now);

private:
    std::uint64_t deliveries_ = 0;
    std::uint64_t ticket_ = 0;
    bool asking_ = false;
    Instant asked_{}, quiet_since_{};
};

}  // namespace millrace::detail
