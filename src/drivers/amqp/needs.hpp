#pragma once

#include <millrace/driver.hpp>

#include <vector>

#include "drivers/amqp/settings.hpp"

namespace millrace::amqp {

/// The objects behind an address, and the rights of RabbitMQ that they take.
std::vector<driver::Need> needs_of(const Settings& settings, const driver::Address& address, driver::Use use);

}  // namespace millrace::amqp
