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

/// The same message, due time and all, with the mark of the sweep that sends it on.
driver::Batch swept_copy(const Message& original, std::string_view mark);

/// A dead letter as a first attempt, which skips the handlers that had succeeded.
driver::Batch replay_copy(const Message& letter, std::string_view mark);

/// One more, short of overflow.
int next_attempt(const Message& message);

}  // namespace millrace::detail
