#pragma once

#include <memory>
#include <string_view>

#include "client/connection.hpp"

namespace millrace::detail {

/// Through the driver for the URL's scheme. Throws Error for a bad URL, and does no I/O on the broker.
std::shared_ptr<Connection> make_connection(std::string_view url, const TokenSource& token);

}  // namespace millrace::detail
