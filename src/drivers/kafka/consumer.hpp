#pragma once

#include <millrace/driver.hpp>

#include "drivers/kafka/admin.hpp"
#include "drivers/kafka/threads.hpp"

namespace millrace::kafka {

/// The consumer group that reads an address.
inline const std::string& group_of(const driver::Address& address) {
    return address.group.empty() ? address.name : address.group;
}

/// Its thread belongs to `background`, which `settings` and `admin` must outlive.
std::unique_ptr<driver::Consumer> make_consumer(const Settings& settings, Admin& admin, Background& background,
                                                const driver::Address& address, driver::Declare declare,
                                                driver::Inbox& inbox);

}  // namespace millrace::kafka
