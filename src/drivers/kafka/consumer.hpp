#pragma once

#include <millrace/driver.hpp>

#include "drivers/kafka/admin.hpp"
#include "drivers/kafka/threads.hpp"

namespace millrace::kafka {

/// Its thread belongs to `background`, which `settings` and `admin` must outlive.
std::unique_ptr<driver::Consumer> make_consumer(const Settings& settings, Admin& admin, Background& background,
                                                const driver::Address& address, driver::Declare declare,
                                                driver::Inbox& inbox);

}  // namespace millrace::kafka
