#include "drivers/sqlite/messages.hpp"

#include <fmt/core.h>

namespace millrace::sqlite {
namespace {

constexpr std::size_t most_promoted = 1024;
constexpr std::int64_t most_promoted_bytes = std::int64_t{4} << 20;

Position advance_tail(Store& store, Queue& queue) {
    if (queue.tail == last_position(queue.id)) {
        throw file_error(ErrorCode::too_large, store.database().path(),
                         "a queue has used up its positions; drain the file and start a new one");
    }
    return queue.tail++;
}

std::vector<std::int64_t> due_serials(Store& store, const Queue& queue) {
    std::vector<std::int64_t> serials;
    auto rows = store.database().query(
        "SELECT serial, length(body) FROM delayed WHERE queue = ? AND due <= ? ORDER BY due, serial", queue.id,
        wall_now().time_since_epoch().count());
    for (std::int64_t bytes = 0; serials.size() < most_promoted && bytes < most_promoted_bytes && rows.next();) {
        serials.push_back(rows.integer(0));
        bytes += rows.integer(1);
    }
    return serials;
}

}  // namespace

void append(Store& store, Queue& queue, const Row& row) {
    const auto insert = [&](const char* sql, auto... place) {
        store.database().run(sql, place..., row.published.time_since_epoch().count(), row.record.id, row.record.key,
                             row.record.routing_key, row.record.content_type, Blob{row.headers}, Blob{row.record.body});
    };
    queue.bytes += row.bytes;
    if (row.due) {
        insert("INSERT INTO delayed VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", queue.id,
               row.due->time_since_epoch().count());
        ++queue.delayed;
    } else {
        insert("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", advance_tail(store, queue));
    }
}

std::optional<WallTime> next_due(Store& store, const Queue& queue) {
    if (queue.delayed == 0) return std::nullopt;
    const auto due = store.database().integer("SELECT due FROM delayed WHERE queue = ? ORDER BY due LIMIT 1", queue.id);
    return due ? std::optional{WallTime{WallTime::duration{*due}}} : std::nullopt;
}

std::int64_t count_due(Store& store, const Queue& queue) {
    return store.database()
        .integer("SELECT count(*) FROM delayed WHERE queue = ? AND due <= ?", queue.id,
                 wall_now().time_since_epoch().count())
        .value_or(0);
}

void promote(Store& store, Queue& queue) {
    if (queue.delayed == 0) return;
    for (const auto serial : due_serials(store, queue)) {
        store.database().run(
            "INSERT INTO messages SELECT ?, published, id, key, routing_key, content_type, headers, body "
            "FROM delayed WHERE serial = ?",
            advance_tail(store, queue), serial);
        store.database().run("DELETE FROM delayed WHERE serial = ?", serial);
        --queue.delayed;
    }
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
