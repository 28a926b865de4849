#pragma once

#include <millrace/delivery.hpp>

#include <memory>
#include <vector>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// The message that a batch of one holds, read as the route reads it.
Message message_of(const Route& route, driver::Batch one);

/// The dead letter for a message that no handler has failed on.
driver::Batch rejected_copy(const Route& route, const Message& message, std::string_view why);

/// What `Handle::receive` and `Handle::peek` do.
std::vector<Delivery> receive(const std::shared_ptr<const Route>& route, std::size_t max, Duration wait);
std::vector<Message> peek(const Route& route, std::size_t max, Duration wait, Peek how);

}  // namespace millrace::detail
