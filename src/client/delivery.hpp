#pragma once

#include <millrace/delivery.hpp>

#include <memory>
#include <vector>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// What `Handle::receive` and `Handle::peek` do.
std::vector<Delivery> receive(const std::shared_ptr<const Route>& route, std::size_t max, Duration wait);
std::vector<Message> peek(const Route& route, std::size_t max, Duration wait, Peek how);

}  // namespace millrace::detail
