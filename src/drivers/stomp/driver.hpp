#pragma once

#include <millrace/driver.hpp>

#include <memory>

namespace millrace::stomp {

/// For `stomp://` and `stomp+ssl://`: ActiveMQ Classic, over STOMP 1.2.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

}  // namespace millrace::stomp
