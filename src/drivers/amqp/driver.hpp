#pragma once

#include <millrace/driver.hpp>

namespace millrace::amqp {

/// The driver for amqp: and amqps: URLs. Throws Error for a bad one, and connects to nothing yet.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

}  // namespace millrace::amqp
