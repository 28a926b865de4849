#pragma once

// Which queues, topics and groups exist. These need an open transaction, and a Writing if they change anything.

#include <millrace/driver.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "drivers/sqlite/format.hpp"
#include "drivers/sqlite/store.hpp"

namespace millrace::sqlite {

/// A copy of a queue's row, good for the transaction that read it until something else changes the queue.
struct Queue {
    std::int64_t id = 0;
    Position head = 0;         ///< The first message that was never claimed, of priority 0.
    Position tail = 0;         ///< Where the next of those goes.
    std::int64_t delayed = 0;  ///< Its rows in the table of that name.
    Owner owner = 0;           ///< The consumer of an ephemeral group or a reply queue.
    std::int64_t bytes = 0;    ///< The `stored_size` of all its messages.
};

struct Group {
    Queue queue;
    std::vector<std::string> bindings;  ///< None means all.
};

/// Such as `queue "orders"`.
std::string name_of(const driver::Address& address);

Error not_found(Store& store, const driver::Address& address);

/// The queue that a consumer of `address` reads. An ephemeral one whose consumer has gone counts as missing.
std::optional<Queue> find_queue(Store& store, const driver::Address& address);

bool topic_exists(Store& store, const std::string& topic);

/// Whether `declare` would find nothing to do.
bool is_declared(Store& store, const driver::Address& address);

/// Creates what is missing and adds a group's bindings. Of an ephemeral group it makes only the topic.
void declare(Store& store, const driver::Address& address);

/// Creates an ephemeral group or a reply queue. Throws if its name is in use.
Queue create_ephemeral(Store& store, const driver::Address& address, Owner owner);

/// Removes a queue and everything in it.
void drop(Store& store, std::int64_t queue_id);

/// Removes the ephemeral groups and reply queues whose consumers have gone.
void drop_abandoned(Store& store);

/// The groups that get a copy of what is sent to a topic.
std::vector<Group> groups_of(Store& store, const std::string& topic);

void save(Store& store, const Queue& queue);

}  // namespace millrace::sqlite
