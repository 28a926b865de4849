#include "drivers/sqlite/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace millrace::sqlite {
namespace {

constexpr std::size_t most_promoted = 16384;
constexpr std::int64_t most_promoted_bytes = std::int64_t{4} << 20;

// The first delayed message of one priority.
struct Waiting {
    int priority = 0;
    WallTime due;
};

struct Due {
    std::int64_t serial = 0;
    int priority = 0;
};

Position checked(Store& store, Position position, Range lane) {
    if (position < lane.last) return position;
    throw file_error(ErrorCode::too_large, store.database().path(),
                     "a queue has used up its positions; drain the file and start a new one");
}

// Only priority 0 has a head and a tail. A message of any other is ready by lying in a claim that has no owner.
Position next_position(Store& store, Queue& queue, int priority) {
    const auto lane = lane_of(queue.id, priority);
    if (priority == 0) return checked(store, queue.tail++, lane);
    auto& database = store.database();
    Range claim{.first = lane.first, .last = lane.first};
    if (auto last = database.query("SELECT first, last, owner = 0 AND deliveries = 0 FROM claims "
                                   "WHERE first BETWEEN ? AND ? ORDER BY first DESC LIMIT 1",
                                   lane.first, lane.last);
        last.next()) {
        claim.last = checked(store, last.integer(1) + 1, lane);
        claim.first = last.integer(2) != 0 ? last.integer(0) : claim.last;
    }
    database.run(claim.first == claim.last ? "INSERT INTO claims VALUES (?1, ?2, 0, 0)"
                                           : "UPDATE claims SET last = ?2 WHERE first = ?1",
                 claim.first, claim.last);
    return claim.last;
}

// The highest priority first, in one step for each.
std::vector<Waiting> first_of_each_priority(Store& store, const Queue& queue) {
    std::vector<Waiting> firsts;
    while (queue.delayed != 0) {
        auto row = store.database().query(
            "SELECT priority, due FROM delayed WHERE queue = ? AND priority < ? ORDER BY priority DESC, due LIMIT 1",
            queue.id, std::int64_t{firsts.empty() ? highest_priority + 1 : firsts.back().priority});
        if (!row.next() || row.integer(0) < -highest_priority) break;
        firsts.push_back(
            {.priority = static_cast<int>(row.integer(0)), .due = WallTime{WallTime::duration{row.integer(1)}}});
    }
    return firsts;
}

// Says whether those were all.
bool find_due(Store& store, const Queue& queue, std::vector<Due>& found) {
    const auto now = wall_now();
    std::int64_t bytes = 0;
    for (const auto [priority, due] : first_of_each_priority(store, queue)) {
        if (due > now) continue;
        auto rows = store.database().query(
            "SELECT serial, length(body) FROM delayed WHERE queue = ? AND priority = ? AND due <= ? "
            "ORDER BY due, serial",
            queue.id, std::int64_t{priority}, now.time_since_epoch().count());
        while (rows.next()) {
            if (found.size() == most_promoted || bytes >= most_promoted_bytes) return false;
            found.push_back({.serial = rows.integer(0), .priority = priority});
            bytes += rows.integer(1);
        }
    }
    return true;
}

}  // namespace

void append(Store& store, Queue& queue, const Row& row) {
    const auto insert = [&](const char* sql, auto... place) {
        store.database().run(sql, place..., row.published.time_since_epoch().count(), row.record.id, row.record.key,
                             row.record.routing_key, row.record.content_type, Blob{row.headers}, Blob{row.record.body});
    };
    queue.bytes += row.bytes;
    if (row.due) {
        insert("INSERT INTO delayed VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", queue.id, std::int64_t{row.priority},
               row.due->time_since_epoch().count());
        ++queue.delayed;
    } else {
        insert("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", next_position(store, queue, row.priority));
    }
}

std::optional<WallTime> next_due(Store& store, const Queue& queue) {
    const auto firsts = first_of_each_priority(store, queue);
    return firsts.empty() ? std::nullopt : std::optional{std::ranges::min(firsts, {}, &Waiting::due).due};
}

std::int64_t count_due(Store& store, const Queue& queue) {
    std::int64_t count = 0;
    for (const auto& first : first_of_each_priority(store, queue)) {
        count += store.database()
                     .integer("SELECT count(*) FROM delayed WHERE queue = ? AND priority = ? AND due <= ?", queue.id,
                              std::int64_t{first.priority}, wall_now().time_since_epoch().count())
                     .value_or(0);
    }
    return count;
}

std::size_t promote(Store& store, Queue& queue) {
    std::vector<Due> found;
    const bool all = find_due(store, queue, found);
    for (const auto [serial, priority] : found) {
        store.database().run(
            "INSERT INTO messages SELECT ?, published, id, key, routing_key, content_type, headers, body "
            "FROM delayed WHERE serial = ?",
            next_position(store, queue, priority), serial);
    }
    // Due order is scattered over the table. In the table's own order, each of its pages is written once.
    std::ranges::sort(found, {}, &Due::serial);
    for (const auto& due : found) store.database().run("DELETE FROM delayed WHERE serial = ?", due.serial);
    queue.delayed -= std::ssize(found);
    return all ? std::numeric_limits<std::size_t>::max() : found.size();
}

MessageReader::MessageReader(Store& store, Position first, Position last)
    : store_(store),
      rows_(store.database().query("SELECT position, published, id, key, routing_key, content_type, headers, body "
                                   "FROM messages WHERE position BETWEEN ? AND ? ORDER BY position",
                                   first, last)) {}

driver::Incoming MessageReader::message() {
    if (!unpack_headers(rows_.bytes(6), headers_)) {
        throw file_error(
            ErrorCode::corrupt, store_.database().path(),
            fmt::format("the headers at position {} are damaged; delete that row of messages", position()));
    }
    return {.record = {.body = rows_.bytes(7),
                       .key = rows_.bytes(3),
                       .id = rows_.bytes(2),
                       .content_type = rows_.bytes(5),
                       .routing_key = rows_.bytes(4),
                       .headers = headers_},
            .timestamp = Timestamp{Timestamp::duration{rows_.integer(1)}}};
}

void remove(Store& store, Position first, Position last) {
    store.database().run("DELETE FROM messages WHERE position BETWEEN ? AND ?", first, last);
}

void discount(Store& store, Position position, std::int64_t bytes) {
    store.database().run("UPDATE queues SET bytes = max(bytes - ?, 0) WHERE id = ?", bytes, queue_id_of(position));
}

}  // namespace millrace::sqlite
