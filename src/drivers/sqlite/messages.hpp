#pragma once

// The rows that hold messages, ready and delayed. These need an open transaction, and a Writing if they change
// anything. Those that change a Queue leave it to the caller to `save` it.

#include <millrace/driver.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "drivers/sqlite/catalog.hpp"

namespace millrace::sqlite {

/// Due times are by the wall clock, the only one that outlives a reboot.
using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

inline WallTime wall_now() { return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now()); }

struct Row {
    driver::Record record;       ///< Without its headers.
    std::string_view headers{};  ///< Packed.
    std::int64_t bytes = 0;      ///< Its `stored_size`.
    Timestamp published;
    std::optional<WallTime> due{};
    int priority = 0;
};

void append(Store& store, Queue& queue, const Row& row);

/// When the first of the delayed messages is due.
std::optional<WallTime> next_due(Store& store, const Queue& queue);

std::int64_t count_due(Store& store, const Queue& queue);

/// Moves delayed messages that are due to the end of their priorities, the highest first, up to a bound that keeps the
/// transaction short. Gives how many messages can now be claimed without overtaking one that it has left.
std::size_t promote(Store& store, Queue& queue);

/// Reads the messages from `first` to `last` in order. An operator may have deleted some.
class MessageReader {
public:
    MessageReader(Store& store, Position first, Position last);

    bool next() { return rows_.next(); }
    Position position() const { return rows_.integer(0); }

    /// Lasts until `next`. It has no token and no count of deliveries.
    driver::Incoming message();

private:
    Store& store_;
    Query rows_;
    std::vector<driver::Header> headers_;
};

void remove(Store& store, Position first, Position last);

/// Takes the size of removed messages off the queue that `position` is in. A Queue that was read before is then stale.
void discount(Store& store, Position position, std::int64_t bytes);

}  // namespace millrace::sqlite
