#include "drivers/sqlite/keys.hpp"

#include <set>
#include <string>

#include "drivers/sqlite/claims.hpp"

namespace millrace::sqlite {
namespace {

using Keys = std::set<std::string, std::less<>>;

// An owner that has died holds its keys until it is evicted. Its messages are then the first of their keys to be found.
Keys held_by_others(Store& store, const Queue& queue, Owner owner) {
    Keys keys;
    for (const auto other : owners_in(store, queue)) {
        if (other == owner) continue;
        auto rows = store.database().query(
            "SELECT key FROM claims INDEXED BY claims_by_owner CROSS JOIN messages ON position BETWEEN first AND last "
            "WHERE first >> 46 = ? AND owner = ? AND key != ''",
            queue.id, other);
        while (rows.next()) {
            if (!keys.contains(rows.bytes(0))) keys.emplace(rows.bytes(0));
        }
    }
    return keys;
}

}  // namespace

std::vector<Range> with_free_keys(Store& store, const Queue& queue, Owner owner, std::size_t most) {
    const auto held = held_by_others(store, queue, owner);
    std::vector<Range> ranges;
    std::size_t found = 0;
    std::size_t passed = 0;
    // A row is a position, its key, and where its claim starts.
    const auto scan = [&](Query&& rows) {
        while (found < most && passed <= look_ahead && rows.next()) {
            if (held.contains(rows.bytes(1))) {
                ++passed;
                continue;
            }
            const auto position = rows.integer(0);
            if (ranges.empty() || ranges.back().last + 1 != position || position == rows.integer(2)) {
                ranges.push_back({.first = position});
            }
            ranges.back().last = position;
            ++found;
        }
    };
    const auto scan_claims = [&](Position from, Position to) {
        scan(store.database().query(
            "SELECT position, key, first FROM claims INDEXED BY claims_by_owner "
            "CROSS JOIN messages ON position BETWEEN first AND last "
            "WHERE first >> 46 = ? AND owner = 0 AND first BETWEEN ? AND ? ORDER BY first, position",
            queue.id, from, to));
    };
    scan_claims(first_position(queue.id), queue.head - 1);
    scan(store.database().query(
        "SELECT position, key, ?1 FROM messages WHERE position >= ?1 AND position < ?2 ORDER BY position", queue.head,
        queue.tail));
    scan_claims(queue.tail, last_position(queue.id));
    return ranges;
}

}  // namespace millrace::sqlite
