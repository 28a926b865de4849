#pragma once

// Delays without a plugin. Rung N is a queue in which every message waits 2^N units, and a message stops at the rungs
// that are the binary digits of its delay. Headers steer it, so its routing key is left for the last hop.
// docs/drivers/amqp.md writes the topology down; every process that shares a vhost must agree on it.

#include <millrace/driver.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/amqp/methods.hpp"

namespace millrace::amqp::ladder {

/// A bit for each rung.
using Rungs = std::uint32_t;

inline constexpr int height = 27;
inline constexpr std::chrono::milliseconds unit{25};
inline constexpr Duration max_delay = unit * ((1 << height) - 1);
inline constexpr std::string_view header_prefix = "millrace-ladder-";

inline bool is_route(std::string_view header) { return header.starts_with(header_prefix); }

/// Of both the rung's queue and the exchange in front of it.
std::string name_of(int rung);

/// Rounded up. The delay is above zero, and at most `max_delay`.
Rungs rungs_for(Duration delay);

/// The exchange to publish to.
std::string entrance(Rungs rungs);

/// The entries of a header table that take a message through these rungs, and then to the address.
std::string route(Rungs rungs, const driver::Address& address);

/// What makes the `needed` rungs and the way on to the address, given that the `made` rungs are there.
std::vector<Request> declarations(Rungs needed, Rungs made, const driver::Address& address);

}  // namespace millrace::amqp::ladder
