#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <memory>

#include "drivers/sqlite/writer.hpp"

namespace millrace::sqlite {

/// SQLite allows a row of nearly four times this, which leaves room for the other fields.
inline constexpr std::size_t max_body_bytes = std::size_t{256} << 20;

std::unique_ptr<driver::Producer> make_producer(Writer& writer, const driver::Address& address, driver::Declare declare,
                                                driver::Outbox& outbox);

}  // namespace millrace::sqlite
