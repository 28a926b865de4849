#pragma once

#include <millrace/driver.hpp>

#include <memory>

#include "drivers/aws/topology.hpp"

namespace millrace::aws {

/// Enough for the most receives that a consumer keeps open, and as much again in hand.
inline constexpr std::uint32_t deepest_window = 640;

std::unique_ptr<driver::Consumer> make_consumer(Client& client, Topology& topology, const driver::Address& address,
                                                driver::Declare declare, driver::Inbox& inbox);

}  // namespace millrace::aws
