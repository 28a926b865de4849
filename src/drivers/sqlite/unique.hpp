#pragma once

// The keys of unique messages. Each counts the messages of its queue that have it, so that a retry's copy keeps it
// when the original is acked. These need a Writing.

#include <cstdint>
#include <string_view>

#include "drivers/sqlite/messages.hpp"

namespace millrace::sqlite {

bool holds_key(Store& store, const Queue& queue, std::string_view key);

/// For one more message that has the key.
void hold_key(Store& store, const Queue& queue, std::string_view key, Duration at_least);

/// For messages that are about to be removed.
void let_go_of_keys(Store& store, Position first, Position last);

/// For a queue that has turned out to have no messages.
void let_go_of_all_keys(Store& store, const Queue& queue);

/// Removes more expired keys, of any queue, than the `added` that a transaction has just brought.
void forget_expired_keys(Store& store, std::int64_t added);

}  // namespace millrace::sqlite
