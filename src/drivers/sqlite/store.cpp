#include "drivers/sqlite/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "drivers/sqlite/format.hpp"

namespace millrace::sqlite {
namespace {

using driver::Declare;

// Debian turns secure_delete on, which would write every acked message once more, as zeros.
constexpr const char* connection_settings =
    "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA trusted_schema = OFF;"
    "PRAGMA journal_size_limit = 16777216";

Database open_checked(const std::string& path, Declare declare) {
    if (declare == Declare::yes) create_file(path);
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        if (errno != ENOENT) throw os_error(errno, path, "it cannot be reached");
        throw file_error(ErrorCode::not_found, path, "it does not exist; check the path");
    }
    if (!S_ISREG(status.st_mode)) {
        throw file_error(ErrorCode::invalid_argument, path, "it is a folder or a device; name a plain file");
    }
    if (::access(path.c_str(), R_OK | W_OK) != 0) throw os_error(errno, path, "it must be readable and writable");
    Database database{path};
    database.checkpoint_on_close(false);
    check_header(database);
    database.script(connection_settings);
    if (is_blank(database) && declare == Declare::no) {
        throw file_error(ErrorCode::not_found, path, "it holds no queues yet");
    }
    check_pages(database);
    return database;
}

// 0 if there is no such file.
ino_t inode_of(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

bool has_log(Database& database, const char* sql) {
    auto mode = database.query(sql);
    return mode.next() && mode.bytes(0) == "wal" && !mode.next();
}

}  // namespace

Store::Store(const Settings& settings, Declare declare)
    : max_bytes_(settings.max_bytes), database_(open_checked(settings.path, declare)), locks_(database_.real_path()) {
    if (!has_log(database_, "PRAGMA journal_mode")) {
        const LockFile::Turn turn{locks_};
        if (is_blank(database_)) create_schema(database_);
        if (!has_log(database_, "PRAGMA journal_mode = WAL")) {
            throw file_error(ErrorCode::unsupported, settings.path,
                             "it cannot have a write-ahead log; use a local disk");
        }
    }
    // The first read opens the log, which then stays for as long as any connection does.
    check_version(database_);
    for (const auto* suffix : {"-wal", "-shm", "-lock"}) {
        const auto path = database_.real_path() + suffix;
        companions_.emplace_back(path, inode_of(path));
    }
    database_.checkpoint_on_close(true);
}

std::int64_t Store::room() {
    if (!max_bytes_) return std::numeric_limits<std::int64_t>::max();
    return *max_bytes_ - database_.integer("SELECT sum(bytes) FROM queues").value_or(0);
}

void Store::begin(const char* sql) {
    // SQLite would carry on in a nameless file, and we would confirm messages that nobody can ever read.
    const auto is_replaced = [](const auto& companion) { return inode_of(companion.first) != companion.second; };
    if (database_.moved() || std::ranges::any_of(companions_, is_replaced)) {
        throw file_error(
            ErrorCode::not_found, database_.path(),
            "it or a file beside it was removed or replaced while in use; restart every process that uses it");
    }
    database_.run(sql);
    try {
        check_version(database_);
    } catch (...) {
        database_.roll_back();
        throw;
    }
}

Store::Reading::Reading(Store& store) : store_(store) { store.begin("BEGIN"); }

Store::Writing::Writing(Store& store) : store_(store), turn_(store.locks_) {
    store.news_ = false;
    store.begin("BEGIN IMMEDIATE");
}

Store::Writing::~Writing() {
    if (!committed_) store_.database_.roll_back();
}

void Store::Writing::commit() {
    try {
        store_.database_.run("COMMIT");
    } catch (const Error& error) {
        // On a full disk the log cannot grow, but after a checkpoint it can start again in the space that it has.
        store_.database_.roll_back();
        store_.database_.checkpoint();
        // A commit whose sync failed may be whole in the log, where recovery from a crash would find it.
        throw error.with_unknown_outcome();
    }
    committed_ = true;
    if (store_.news_) store_.locks_.ring();
}

}  // namespace millrace::sqlite
