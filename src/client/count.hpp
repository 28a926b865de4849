#pragma once

#include <millrace/handle.hpp>

namespace millrace::detail {

struct Route;

/// Blocks until the deadline at most. Asks the broker what a route's queue and its dead letters hold, or throws Error.
Stats count(const Route& route, Deadline deadline);

}  // namespace millrace::detail
