#pragma once

#include <memory>

#include "drivers/stomp/settings.hpp"
#include "net/link.hpp"

namespace millrace::stomp {

std::unique_ptr<driver::Consumer> make_consumer(net::Loop& loop, net::Broker& broker, const Settings& settings,
                                                const driver::Address& address, driver::Inbox& inbox);

}  // namespace millrace::stomp
