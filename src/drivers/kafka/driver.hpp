#pragma once

#include <millrace/driver.hpp>

#include <memory>

namespace millrace::kafka {

/// The driver for `kafka://HOST:PORT,...`, on librdkafka.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

}  // namespace millrace::kafka
