#pragma once

#include <millrace/driver.hpp>

#include <memory>

namespace millrace::memory {

class Store;

/// On the store of that name, which lasts as long as the process.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

/// It stands in for any broker, so it also takes what only a log would.
std::unique_ptr<driver::Driver> make_stand_in(std::shared_ptr<Store> store);

}  // namespace millrace::memory
