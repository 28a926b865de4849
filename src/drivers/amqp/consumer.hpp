#pragma once

#include <millrace/driver.hpp>

#include "drivers/amqp/connection.hpp"

namespace millrace::amqp {

std::unique_ptr<driver::Consumer> make_consumer(Connection& connection, const driver::Address& address,
                                                driver::Declare declare, driver::Inbox& inbox);

}  // namespace millrace::amqp
