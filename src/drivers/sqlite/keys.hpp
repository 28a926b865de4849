#pragma once

// Order by key among the consumers of a queue. A key is held by whoever has claimed any of its messages, so the file
// records nothing for it, and consumers that keep no order pay nothing.

#include <cstddef>
#include <vector>

#include "drivers/sqlite/catalog.hpp"

namespace millrace::sqlite {

/// How many ready messages of held keys a consumer looks past.
inline constexpr std::size_t look_ahead = 10'000;

/// The first `most` ready messages whose keys no other owner holds, in queue order. Each range lies within one claim
/// that has no owner, or wholly between the head and the tail. Needs an open transaction.
std::vector<Range> with_free_keys(Store& store, const Queue& queue, Owner owner, std::size_t most);

}  // namespace millrace::sqlite
