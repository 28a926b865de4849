#include "drivers/sqlite/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::sqlite {
namespace {

using driver::Address;

constexpr std::string_view everything = "#";

Queue queue_from(const Query& row) {
    return {.id = row.integer(0),
            .head = row.integer(1),
            .tail = row.integer(2),
            .delayed = row.integer(3),
            .owner = row.integer(4),
            .bytes = row.integer(5)};
}

bool is_abandoned(Store& store, Owner owner) { return owner != 0 && !store.locks().pulse(owner); }

Queue create_queue(Store& store, const Address& address, Owner owner) {
    drop_abandoned(store);
    // The lowest free id, since ephemeral groups come and go for ever and ids are few.
    const auto id = store.database().integer(
        "SELECT id + 1 FROM (SELECT 0 AS id UNION ALL SELECT id FROM queues) "
        "WHERE id + 1 NOT IN (SELECT id FROM queues) ORDER BY id LIMIT 1");
    if (!id || *id > highest_queue_id) {
        throw file_error(ErrorCode::too_large, store.database().path(),
                         fmt::format("it already has {} queues; use another file", highest_queue_id));
    }
    const auto start = lane_of(*id, 0).first;
    const Queue queue{.id = *id, .head = start, .tail = start, .owner = owner};
    const auto name = address.queue_name();
    store.database().run("INSERT INTO queues VALUES (?1, ?2, ?3, ?3, 0, ?4, 0)", queue.id, name, queue.head, owner);
    return queue;
}

// To name no bindings is to take the group as it is, so only a new group reads that as "everything".
std::vector<std::string_view> missing_bindings(Store& store, const Address& address, const Queue& queue) {
    if (address.kind != Address::Kind::group) return {};
    auto& database = store.database();
    if (address.bindings.empty()) {
        if (database.integer("SELECT 1 FROM bindings WHERE topic = ? AND queue = ?", address.name, queue.id)) return {};
        return {everything};
    }
    std::vector<std::string_view> missing;
    for (const auto& pattern : address.bindings) {
        if (!database.integer("SELECT 1 FROM bindings WHERE topic = ? AND queue = ? AND pattern = ?", address.name,
                              queue.id, pattern)) {
            missing.emplace_back(pattern);
        }
    }
    return missing;
}

void bind(Store& store, const Address& address, const Queue& queue) {
    for (const auto pattern : missing_bindings(store, address, queue)) {
        store.database().run("INSERT OR IGNORE INTO bindings VALUES (?, ?, ?)", address.name, queue.id, pattern);
    }
}

bool is_only_a_topic(const Address& address) { return address.kind == Address::Kind::topic || address.ephemeral; }

}  // namespace

std::string name_of(const Address& address) {
    if (address.kind == Address::Kind::replies) return "reply queue";
    if (address.kind == Address::Kind::queue) return "queue " + quote(address.name);
    if (address.kind == Address::Kind::topic) return "topic " + quote(address.name);
    return fmt::format("group {} of topic {}", quote(address.group), quote(address.name));
}

Error not_found(Store& store, const Address& address) {
    return {ErrorCode::not_found, fmt::format("there is no {} in SQLite file {}; check the name, or declare it first",
                                              name_of(address), quote(store.database().path()))};
}

std::optional<Queue> find_queue(Store& store, const Address& address) {
    if (address.kind == Address::Kind::topic) return std::nullopt;
    const auto name = address.queue_name();
    auto row = store.database().query("SELECT id, head, tail, delayed, owner, bytes FROM queues WHERE name = ?", name);
    if (!row.next()) return std::nullopt;
    const auto queue = queue_from(row);
    return is_abandoned(store, queue.owner) ? std::nullopt : std::optional{queue};
}

bool topic_exists(Store& store, const std::string& topic) {
    return store.database().integer("SELECT 1 FROM topics WHERE name = ?", topic).has_value();
}

bool is_declared(Store& store, const Address& address) {
    if (address.kind == Address::Kind::replies) return true;
    if (is_only_a_topic(address)) return topic_exists(store, address.name);
    const auto queue = find_queue(store, address);
    return queue && missing_bindings(store, address, *queue).empty();
}

void declare(Store& store, const Address& address) {
    if (address.kind == Address::Kind::replies) return;
    if (address.kind != Address::Kind::queue) {
        store.database().run("INSERT OR IGNORE INTO topics VALUES (?)", address.name);
    }
    if (is_only_a_topic(address)) return;
    const auto queue = find_queue(store, address);
    bind(store, address, queue ? *queue : create_queue(store, address, 0));
}

Queue create_ephemeral(Store& store, const Address& address, Owner owner) {
    if (find_queue(store, address)) {
        throw file_error(ErrorCode::invalid_argument, store.database().path(),
                         fmt::format("{} exists, so it cannot be ephemeral; choose another name", name_of(address)));
    }
    const auto queue = create_queue(store, address, owner);
    bind(store, address, queue);
    return queue;
}

void drop(Store& store, std::int64_t queue_id) {
    auto& database = store.database();
    const auto first = first_position(queue_id);
    const auto last = last_position(queue_id);
    database.run("DELETE FROM messages WHERE position BETWEEN ? AND ?", first, last);
    database.run("DELETE FROM claims WHERE first BETWEEN ? AND ?", first, last);
    database.run("DELETE FROM delayed WHERE queue = ?", queue_id);
    database.run("DELETE FROM unique_keys WHERE queue = ?", queue_id);
    database.run("DELETE FROM bindings WHERE queue = ?", queue_id);
    database.run("DELETE FROM queues WHERE id = ?", queue_id);
}

void drop_abandoned(Store& store) {
    std::vector<std::int64_t> abandoned;
    for (auto rows = store.database().query("SELECT id, owner FROM queues WHERE owner != 0"); rows.next();) {
        if (is_abandoned(store, rows.integer(1))) abandoned.push_back(rows.integer(0));
    }
    for (const auto id : abandoned) drop(store, id);
}

std::vector<Group> groups_of(Store& store, const std::string& topic) {
    std::vector<Group> groups;
    for (auto rows = store.database().query("SELECT id, head, tail, delayed, owner, bytes, pattern FROM bindings "
                                            "JOIN queues ON id = queue WHERE topic = ? ORDER BY queue",
                                            topic);
         rows.next();) {
        if (groups.empty() || groups.back().queue.id != rows.integer(0)) groups.push_back({queue_from(rows), {}});
        groups.back().bindings.emplace_back(rows.bytes(6));
    }
    for (auto& group : groups) {
        if (std::ranges::find(group.bindings, everything) != group.bindings.end()) group.bindings.clear();
    }
    std::erase_if(groups, [&](const Group& group) {
        const bool abandoned = is_abandoned(store, group.queue.owner);
        if (abandoned) drop(store, group.queue.id);
        return abandoned;
    });
    return groups;
}

void save(Store& store, const Queue& queue) {
    store.database().run("UPDATE queues SET head = ?, tail = ?, delayed = ?, bytes = ? WHERE id = ?", queue.head,
                         queue.tail, queue.delayed, queue.bytes, queue.id);
}

}  // namespace millrace::sqlite
