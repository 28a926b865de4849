#include "drivers/sqlite/unique.hpp"

#include <vector>

#include "core/marks.hpp"

namespace millrace::sqlite {
namespace {

constexpr std::int64_t spare_expiries = 1024;

std::int64_t microseconds_now() { return wall_now().time_since_epoch().count(); }

}  // namespace

bool holds_key(Store& store, const Queue& queue, std::string_view key) {
    return store.database()
        .integer("SELECT 1 FROM unique_keys WHERE queue = ? AND key = ? AND (holders > 0 OR until > ?)", queue.id, key,
                 microseconds_now())
        .has_value();
}

void hold_key(Store& store, const Queue& queue, std::string_view key, Duration at_least) {
    // With no time to wait, setting the clock back must not hold a key.
    const auto until =
        at_least > Duration::zero() ? microseconds_now() + std::chrono::ceil<WallTime::duration>(at_least).count() : 0;
    store.database().run(
        "INSERT INTO unique_keys VALUES (?1, ?2, 1, ?3) "
        "ON CONFLICT (queue, key) DO UPDATE SET holders = holders + 1, until = max(until, ?3)",
        queue.id, key, until);
}

void let_go_of_keys(Store& store, Position first, Position last) {
    auto& database = store.database();
    const auto queue_id = queue_id_of(first);
    const auto now = microseconds_now();
    std::vector<driver::Header> headers;
    for (auto rows = database.query("SELECT headers FROM messages WHERE position BETWEEN ? AND ?", first, last);
         rows.next();) {
        if (!unpack_headers(rows.bytes(0), headers)) continue;
        const auto key = marks::value_of({.headers = headers}, driver::headers::unique);
        if (key.empty()) continue;
        database.run("DELETE FROM unique_keys WHERE queue = ? AND key = ? AND holders <= 1 AND until <= ?", queue_id,
                     key, now);
        database.run("UPDATE unique_keys SET holders = max(holders - 1, 0) WHERE queue = ? AND key = ?", queue_id, key);
    }
}

void let_go_of_all_keys(Store& store, const Queue& queue) {
    store.database().run("UPDATE unique_keys SET holders = 0 WHERE queue = ? AND holders != 0", queue.id);
}

void forget_expired_keys(Store& store, std::int64_t added) {
    store.database().run(
        "DELETE FROM unique_keys WHERE (queue, key) IN "
        "(SELECT queue, key FROM unique_keys INDEXED BY idle_keys WHERE holders = 0 AND until <= ? LIMIT ?)",
        microseconds_now(), added + spare_expiries);
}

}  // namespace millrace::sqlite
