#include "drivers/sqlite/claims.hpp"

#include <algorithm>
#include <optional>

#include "drivers/sqlite/keys.hpp"
#include "drivers/sqlite/messages.hpp"
#include "drivers/sqlite/unique.hpp"

namespace millrace::sqlite {
namespace {

constexpr std::size_t most_batch_bytes = std::size_t{2} << 20;

// A batch is freed as a whole, so this also bounds what one slow message keeps in memory.
constexpr std::size_t most_batch_messages = 2048;

struct Claim {
    Position first = 0;
    Position last = 0;
    Owner owner = 0;
    std::int64_t deliveries = 0;
};

std::optional<Claim> first_of(Query&& rows) {
    if (!rows.next()) return std::nullopt;
    return Claim{
        .first = rows.integer(0), .last = rows.integer(1), .owner = rows.integer(2), .deliveries = rows.integer(3)};
}

std::optional<Claim> claim_at(Store& store, Position position) {
    const auto found =
        first_of(store.database().query("SELECT * FROM claims WHERE first <= ? ORDER BY first DESC LIMIT 1", position));
    return found && found->last >= position ? found : std::nullopt;
}

std::optional<Claim> first_returned(Store& store, const Queue& queue, Position from) {
    return first_of(
        store.database().query("SELECT * FROM claims INDEXED BY claims_by_owner "
                               "WHERE first >> 46 = ? AND owner = 0 AND first >= ? ORDER BY first LIMIT 1",
                               queue.id, from));
}

// The first range of ready messages from `from` on, which may be the end of a claim or lie in none.
std::optional<Claim> first_ready(Store& store, const Queue& queue, Position from) {
    auto returned = from == 0 ? std::nullopt : claim_at(store, from);
    if (!returned || returned->owner != 0) returned = first_returned(store, queue, from);
    if (returned) returned->first = std::max(returned->first, from);
    const auto head = std::max(queue.head, from);
    if (head >= queue.tail || (returned && returned->first < head)) return returned;
    return Claim{.first = head, .last = queue.tail - 1};
}

void put(Store& store, const Claim& claim) {
    if (claim.first > claim.last) return;
    store.database().run("INSERT INTO claims VALUES (?, ?, ?, ?)", claim.first, claim.last, claim.owner,
                         claim.deliveries);
}

// Leaves what lies on either side of `first` to `last`.
void cut(Store& store, const Claim& claim, Position first, Position last) {
    store.database().run("DELETE FROM claims WHERE first = ?", claim.first);
    put(store, {.first = claim.first, .last = first - 1, .owner = claim.owner, .deliveries = claim.deliveries});
    put(store, {.first = last + 1, .last = claim.last, .owner = claim.owner, .deliveries = claim.deliveries});
}

void disown(Store& store, std::int64_t queue_id, Owner owner, std::int64_t uncounted) {
    store.database().run(
        "UPDATE claims INDEXED BY claims_by_owner SET owner = 0, deliveries = deliveries - ? "
        "WHERE first >> 46 = ? AND owner = ?",
        uncounted, queue_id, owner);
    store.announce();
}

bool is_alone(Store& store, const Queue& queue, Owner owner) {
    return std::ranges::all_of(owners_in(store, queue), [&](Owner other) { return other == owner; });
}

bool is_empty(Store& store, const Queue& queue) {
    return queue.delayed == 0 && !store.database().integer("SELECT 1 FROM messages WHERE position BETWEEN ? AND ?",
                                                           first_position(queue.id), last_position(queue.id));
}

// Fills one batch from successive ranges of ready messages.
class Taker {
public:
    Taker(Store& store, Owner owner, Room room) : store_(store), owner_(owner), room_(room) {}

    bool hungry() const { return room_.messages > 0; }

    // Reads from the start of `ready`, and gives the first position that it left.
    Position read(const Claim& ready) {
        for (MessageReader reader{store_, ready.first, ready.last}; reader.next();) {
            const auto position = reader.position();
            if (!hungry() || !keep(reader.message(), ready)) return position;
            claimed_.positions.push_back(position);
            if (runs_.empty() || runs_.back().last + 1 != position || runs_.back().deliveries != ready.deliveries + 1) {
                runs_.push_back({.first = position, .owner = owner_, .deliveries = ready.deliveries + 1});
            }
            runs_.back().last = position;
        }
        return ready.last + 1;
    }

    // Reads from the start of `range`, and cuts what it took out of the claim that the range lies in.
    void take_back(const Claim& returned, Range range) {
        const auto rest = read({.first = range.first, .last = range.last, .deliveries = returned.deliveries});
        if (rest > range.first) cut(store_, returned, range.first, rest - 1);
    }

    // Leaves the file as it was.
    Claimed abandon() { return std::move(claimed_); }

    Claimed finish(Queue& queue) {
        for (const auto& run : runs_) put(store_, run);
        // Rows that an operator deleted were never discounted, and would count and hold their keys for ever.
        if (runs_.empty() && queue.bytes != 0 && is_empty(store_, queue)) {
            queue.bytes = 0;
            let_go_of_all_keys(store_, queue);
        }
        return std::move(claimed_);
    }

private:
    bool keep(driver::Incoming message, const Claim& ready) {
        const auto body = message.record.body.size();
        if (body > room_.bytes && !room_.first_fits) {
            room_.messages = 0;
            return false;
        }
        const auto size = Arena::size_of(message.record);
        if (!claimed_.storage) reserve(size, static_cast<std::size_t>(ready.last - ready.first + 1));
        message.record = claimed_.storage->arena.keep(message.record);
        message.deliveries = static_cast<std::uint32_t>(ready.deliveries + 1);
        claimed_.storage->items.push_back(message);
        room_ = {.messages = room_.messages - 1, .bytes = room_.bytes - std::min(body, room_.bytes)};
        bytes_ += size;
        if (bytes_ >= most_batch_bytes || claimed_.storage->items.size() == most_batch_messages) room_.messages = 0;
        return true;
    }

    void reserve(std::size_t first_size, std::size_t ready) {
        const auto count = std::min({ready, room_.messages, most_batch_messages, (most_batch_bytes / first_size) + 1});
        claimed_.storage = std::make_shared<BatchStorage>(count * first_size);
        claimed_.storage->items.reserve(count);
        claimed_.positions.reserve(count);
    }

    Store& store_;
    Owner owner_;
    Room room_;
    Claimed claimed_;
    std::vector<Claim> runs_;
    std::size_t bytes_ = 0;
};

}  // namespace

Claimed claim(Store& store, Queue& queue, Owner owner, Room room) {
    Taker taker{store, owner, room};
    while (taker.hungry()) {
        const auto ready = first_ready(store, queue, 0);
        if (!ready) break;
        if (ready->first == queue.head) {
            queue.head = taker.read(*ready);
        } else {
            taker.take_back(*ready, {.first = ready->first, .last = ready->last});
        }
    }
    return taker.finish(queue);
}

Claimed claim_in_order(Store& store, Queue& queue, Owner owner, Room room) {
    if (is_alone(store, queue, owner)) return claim(store, queue, owner, room);
    Taker taker{store, owner, room};
    for (const auto& range : with_free_keys(store, queue, owner, std::min(room.messages, most_batch_messages))) {
        if (!taker.hungry()) break;
        if (const auto returned = claim_at(store, range.first)) {
            taker.take_back(*returned, range);
        } else {
            put(store, {.first = queue.head, .last = range.first - 1});
            queue.head = taker.read({.first = range.first, .last = range.last});
        }
    }
    return taker.finish(queue);
}

Claimed peek(Store& store, const Queue& queue, Position& from, Room room) {
    Taker taker{store, 0, room};
    while (taker.hungry()) {
        const auto ready = first_ready(store, queue, from);
        if (!ready) break;
        from = taker.read(*ready);
    }
    return taker.abandon();
}

bool has_ready_in_order(Store& store, const Queue& queue, Owner owner) {
    if (!has_ready(store, queue)) return false;
    return is_alone(store, queue, owner) || !with_free_keys(store, queue, owner, 1).empty();
}

bool has_ready(Store& store, const Queue& queue, Position from) {
    return std::max(queue.head, from) < queue.tail || first_ready(store, queue, from);
}

bool owns(Store& store, Owner owner, Position position) {
    const auto found = claim_at(store, position);
    return found && found->owner == owner;
}

void settle(Store& store, Owner owner, Position first, Position last, driver::Settlement::Verb verb) {
    for (auto start = first; start <= last;) {
        const auto held = claim_at(store, start);
        if (!held || held->owner != owner) {
            throw file_error(ErrorCode::corrupt, store.database().path(), "its table of claims has been altered");
        }
        const auto end = std::min(last, held->last);
        cut(store, *held, start, end);
        if (verb == driver::Settlement::Verb::release) {
            put(store, {.first = start, .last = end, .deliveries = held->deliveries - 1});
            store.announce();
        }
        start = end + 1;
    }
    if (verb == driver::Settlement::Verb::ack) remove(store, first, last);
}

// One step for each owner, since one that keeps messages may have a great many claims.
std::vector<Owner> owners_in(Store& store, const Queue& queue) {
    std::vector<Owner> owners;
    while (const auto owner = store.database().integer("SELECT owner FROM claims INDEXED BY claims_by_owner "
                                                       "WHERE first >> 46 = ? AND owner > ? ORDER BY owner LIMIT 1",
                                                       queue.id, owners.empty() ? 0 : owners.back())) {
        owners.push_back(*owner);
    }
    return owners;
}

void release_all(Store& store, std::int64_t queue_id, Owner owner) { disown(store, queue_id, owner, 1); }

void evict(Store& store, const Queue& queue, Owner owner) { disown(store, queue.id, owner, 0); }

driver::Depth depth_of(Store& store, const Queue& queue) {
    const auto due = count_due(store, queue);
    auto ready = queue.tail - queue.head + due;
    std::int64_t in_flight = 0;
    auto rows = store.database().query(
        "SELECT owner, sum(last - first + 1) FROM claims WHERE first >> 46 = ? GROUP BY owner", queue.id);
    while (rows.next()) (store.locks().pulse(rows.integer(0)) ? in_flight : ready) += rows.integer(1);
    return {.ready = ready, .in_flight = in_flight, .delayed = queue.delayed - due};
}

}  // namespace millrace::sqlite
