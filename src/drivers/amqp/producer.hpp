#pragma once

#include <millrace/driver.hpp>

#include "drivers/amqp/connection.hpp"

namespace millrace::amqp {

std::unique_ptr<driver::Producer> make_producer(Connection& connection, const driver::Address& address,
                                                driver::Declare declare, driver::Outbox& outbox);

}  // namespace millrace::amqp
