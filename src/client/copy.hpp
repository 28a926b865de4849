#pragma once

// The copies that stand in for a message which must wait or has failed for good. Each is a batch of one that owns its
// bytes and keeps the original's token, so it can be sent to the broker or held in the worker alike.

#include <millrace/driver.hpp>
#include <millrace/message.hpp>

#include <string_view>

#include "core/marks.hpp"

namespace millrace::detail {

driver::Batch retry_copy(const Message& original, const marks::Progress& progress);

/// `succeeded` names the handlers that need not run if it is replayed.
driver::Batch dead_copy(const Message& original, const DeadLetter& why, std::string_view succeeded);

/// One more, short of overflow.
int next_attempt(const Message& message);

}  // namespace millrace::detail
