#pragma once

// Who holds which messages. A claim is a range of positions, so taking a thousand messages writes one small row and
// never touches a body. A claim with no owner holds messages that have come back, were passed over or have a priority.
//
// These need an open transaction, and a Writing if they change anything.

#include <millrace/driver.hpp>

#include <cstddef>
#include <memory>
#include <vector>

#include "core/arena.hpp"
#include "drivers/sqlite/catalog.hpp"

namespace millrace::sqlite {

/// How much a consumer can take.
struct Room {
    std::size_t messages = 0;
    std::size_t bytes = 0;
    bool first_fits = false;  ///< Whatever its size.
};

struct Claimed {
    std::shared_ptr<BatchStorage> storage;  ///< Null if there was nothing to take. Its items have no tokens.
    std::vector<Position> positions;        ///< Of the items.
};

/// Takes one batch of ready messages in queue order, which may leave some room unused, and counts a delivery of each.
/// The caller must `save` the queue.
Claimed claim(Store& store, Queue& queue, Owner owner, Room room);

/// The same, but it passes over the messages of keys that other owners hold.
Claimed claim_in_order(Store& store, Queue& queue, Owner owner, Room room);

/// Reads one batch of the ready messages from `from` on, and changes nothing. It moves `from` past them.
Claimed peek(Store& store, const Queue& queue, Position& from, Room room);

/// Whether any message can be claimed, leaving aside those that `promote` would bring.
bool has_ready(Store& store, const Queue& queue, Position from = 0);
bool has_ready_in_order(Store& store, const Queue& queue, Owner owner);

bool owns(Store& store, Owner owner, Position position);

/// Acks or releases the messages from `first` to `last`, all of which `owner` must hold.
void settle(Store& store, Owner owner, Position first, Position last, driver::Settlement::Verb verb);

/// Those that hold messages of this queue.
std::vector<Owner> owners_in(Store& store, const Queue& queue);

/// Releases all that an owner holds, however many messages it has kept.
void release_all(Store& store, std::int64_t queue_id, Owner owner);

/// Takes back all that an owner holds. Unlike a release, it leaves the delivery counted.
void evict(Store& store, const Queue& queue, Owner owner);

/// Messages that are due, or whose owner has died, count as ready.
driver::Depth depth_of(Store& store, const Queue& queue);

}  // namespace millrace::sqlite
