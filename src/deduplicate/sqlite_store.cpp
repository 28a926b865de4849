// What is remembered is a row. What is claimed is a lock on a byte of the file beside it, so a claim costs no write and
// ends with its process.

#include <millrace/deduplicate.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "core/clock.hpp"
#include "core/refuse.hpp"
#include "storage/database.hpp"
#include "storage/lock_file.hpp"

namespace millrace {
namespace {

using sqlite::Blob;
using sqlite::Database;
using sqlite::LockFile;
using sqlite::Owner;

constexpr std::int64_t id_file_mark = 0x4d6c6964;  // "Mlid"
constexpr std::int64_t id_file_version = 1;

/// For each key that is added, so that the file shrinks faster than it grows and no write is long.
constexpr int most_forgotten_at_once = 8;

/// Waits out other processes' transactions.
template <class Work>
auto patiently(Work work) {
    using namespace std::chrono_literals;
    for (const auto deadline = deadline_in(10s);; std::this_thread::sleep_for(1ms)) {
        try {
            return work();
        } catch (const Error& error) {
            if (error.code() != ErrorCode::timeout || Clock{}.now() >= deadline) throw;
        }
    }
}

/// FNV-1a, which every build agrees on. Keys that collide only take turns.
Owner lock_for(std::string_view key) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : key) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return static_cast<Owner>(hash % LockFile::highest_owner) + 1;
}

/// Throws if the file is neither blank nor ours.
bool has_table(Database& database) {
    if (database.integer("PRAGMA page_count") == 0) return false;
    if (database.integer("PRAGMA application_id") != id_file_mark) {
        throw file_error(ErrorCode::corrupt, database.path(), "it is not a Millrace id store; choose another path");
    }
    if (database.integer("PRAGMA user_version") != id_file_version) {
        throw file_error(ErrorCode::corrupt, database.path(), "it has a later format; use a newer Millrace");
    }
    return true;
}

Database open_id_file(const std::string& path) {
    sqlite::create_file(path);
    Database database{path};
    database.checkpoint_on_close(false);  // It may be somebody else's.
    patiently([&] { return has_table(database); });
    database.checkpoint_on_close(true);
    return database;
}

class SqliteStore final : public IdStore {
public:
    SqliteStore(const std::string& path, const SqliteStoreOptions& options)
        : max_ids_(static_cast<std::int64_t>(
              std::min<std::uint64_t>(options.max_ids, std::numeric_limits<std::int64_t>::max()))),
          database_(open_id_file(path)),
          turns_(database_.real_path()),
          reader_(path),
          claims_(database_.real_path()) {
        write([&] {
            if (!has_table(database_)) {
                database_.script(fmt::format(
                    "BEGIN IMMEDIATE; PRAGMA application_id = {}; PRAGMA user_version = {};"
                    "CREATE TABLE ids (serial INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, until INTEGER NOT NULL);"
                    "COMMIT",
                    id_file_mark, id_file_version));
            }
            database_.script(
                fmt::format("PRAGMA journal_mode = WAL; PRAGMA synchronous = {}; PRAGMA secure_delete = OFF;"
                            "PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = 16777216",
                            options.sync ? "FULL" : "NORMAL"));
        });
    }

    // The lock comes first: whoever had it last remembered the key before letting go.
    Claim claim(std::string_view key, Timestamp now) override {
        if (!lock(lock_for(key))) return Claim::busy;
        try {
            if (!remembers(key, now)) return Claim::granted;
        } catch (...) {
            release(key);
            throw;
        }
        release(key);
        return Claim::done;
    }

    // Those who come during one commit share the next, and so its wait for the disk.
    std::size_t remember(std::string_view key, Timestamp now, Timestamp until) override {
        std::unique_lock guard{mutex_};
        const auto group = gathering_;
        group->rows.push_back({key, now, until});
        committed_.wait(guard, [&] { return group->over || !committing_; });

        std::size_t early = 0;
        if (!group->over) {
            gathering_ = std::make_shared<Group>();
            committing_ = true;
            guard.unlock();
            try {
                early = commit(group->rows);
            } catch (...) {
                group->failure = std::current_exception();
            }
            guard.lock();
            committing_ = false;
            group->over = true;
            committed_.notify_all();
        }
        if (group->failure) std::rethrow_exception(group->failure);
        return early;
    }

    void release(std::string_view key) noexcept override {
        const auto owner = lock_for(key);
        const std::scoped_lock guard{mutex_};
        if (claimed_.erase(owner) > 0) claims_.leave(owner);
    }

private:
    struct Row {
        std::string_view key;
        Timestamp now, until;
    };

    /// One commit. The caller of each row waits until it is over.
    struct Group {
        std::vector<Row> rows;
        bool over = false;
        std::exception_ptr failure;
    };

    bool lock(Owner owner) {
        const std::scoped_lock guard{mutex_};
        return !claimed_.contains(owner) && claims_.enter_as(owner) && claimed_.insert(owner).second;
    }

    bool remembers(std::string_view key, Timestamp now) {
        const std::scoped_lock guard{reader_mutex_};
        const auto until = patiently([&] { return reader_.integer("SELECT until FROM ids WHERE key = ?", Blob{key}); });
        return until > now.time_since_epoch().count();
    }

    /// Gives how many keys were forgotten early.
    std::size_t commit(const std::vector<Row>& rows) {
        std::size_t early = 0;
        write([&] {
            early = 0;
            database_.run("BEGIN IMMEDIATE");
            for (const auto& row : rows) {
                database_.run("REPLACE INTO ids (key, until) VALUES (?, ?)", Blob{row.key},
                              row.until.time_since_epoch().count());
                early += forget_oldest(row.now);
            }
            database_.run("COMMIT");
        });
        return early;
    }

    template <class Work>
    void write(Work work) {
        patiently([&] {
            const LockFile::Turn turn{turns_};
            try {
                work();
            } catch (...) {
                database_.roll_back();
                throw;
            }
        });
    }

    /// Gives how many had yet to expire.
    std::size_t forget_oldest(Timestamp now) {
        const auto last_surplus = database_.integer("SELECT max(serial) FROM ids").value_or(0) - max_ids_;
        std::size_t early = 0;
        std::int64_t through = 0;
        for (auto rows = database_.query("SELECT serial, until FROM ids ORDER BY serial LIMIT ?",
                                         std::int64_t{most_forgotten_at_once});
             rows.next();) {
            const bool expired = rows.integer(1) <= now.time_since_epoch().count();
            if (!expired && rows.integer(0) > last_surplus) break;
            early += expired ? 0 : 1;
            through = rows.integer(0);
        }
        if (through > 0) database_.run("DELETE FROM ids WHERE serial <= ?", through);
        return early;
    }

    const std::int64_t max_ids_;

    // For the thread that is committing.
    Database database_;
    LockFile turns_;

    std::mutex reader_mutex_;
    Database reader_;  // A connection of its own, so that no claim waits behind a commit.

    std::mutex mutex_;  // Guards all below, and never waits for the disk.
    LockFile claims_;
    std::unordered_set<Owner> claimed_;  // The kernel would grant us a lock that we have already.
    std::shared_ptr<Group> gathering_ = std::make_shared<Group>();
    bool committing_ = false;
    std::condition_variable committed_;
};

}  // namespace

std::shared_ptr<IdStore> sqlite_store(const Text& path, SqliteStoreOptions options) {
    if (options.max_ids == 0) refuse("max_ids must be at least 1");
    if (path.empty()) refuse("an SQLite store needs the path of its file");
    // SQLite gives some bare names a meaning of their own, such as ":memory:".
    const bool special = path.starts_with(':') || path.starts_with("file:");
    return std::make_shared<SqliteStore>((special ? "./" : "") + path, options);
}

}  // namespace millrace
