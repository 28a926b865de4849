#pragma once

#include <millrace/driver.hpp>

#include <memory>

#include "drivers/sqlite/writer.hpp"

namespace millrace::sqlite {

std::unique_ptr<driver::Consumer> make_consumer(Writer& writer, const driver::Address& address, driver::Declare declare,
                                                driver::Inbox& inbox);

}  // namespace millrace::sqlite
