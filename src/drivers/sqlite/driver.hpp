#pragma once

#include <millrace/driver.hpp>

#include <memory>

namespace millrace::sqlite {

/// The driver for `sqlite:PATH`: a durable file that the processes of one host share.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

}  // namespace millrace::sqlite
