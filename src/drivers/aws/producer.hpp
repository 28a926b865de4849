#pragma once

#include <millrace/driver.hpp>

#include <memory>

#include "drivers/aws/topology.hpp"

namespace millrace::aws {

std::unique_ptr<driver::Producer> make_producer(Client& client, Topology& topology, const driver::Address& address,
                                                driver::Declare declare, driver::Outbox& outbox);

}  // namespace millrace::aws
