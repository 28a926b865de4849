#include "storage/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cerrno>

#include "core/file.hpp"
#include "core/text.hpp"

namespace millrace::sqlite {
namespace {

// Short, because the thread that waits also keeps deadlines and heartbeats. Callers try again.
constexpr int busy_milliseconds = 20;

// SQLite takes a null pointer for NULL, whatever the length.
const char* start_of(std::string_view text) { return text.empty() ? "" : text.data(); }

Error translate(int result, sqlite3* connection, std::string_view path) {
    const auto words = printable(sqlite3_errmsg(connection));
    const auto advise = [&](ErrorCode code, std::string_view advice) {
        return file_error(code, path, fmt::format("{}; {}", words, advice));
    };
    switch (result) {
        case SQLITE_BUSY:
        case SQLITE_PROTOCOL: return advise(ErrorCode::timeout, "another program has a transaction open");
        case SQLITE_FULL: return advise(ErrorCode::full, "free some space");
        case SQLITE_PERM:
        case SQLITE_READONLY: return advise(ErrorCode::denied, "the file and its folder must be writable");
        case SQLITE_TOOBIG: return file_error(ErrorCode::too_large, path, words);
        case SQLITE_CANTOPEN: return os_error(sqlite3_system_errno(connection), path, words);
        case SQLITE_IOERR: {
            // The number is whatever errno held at some time after the failure, so it must not end a consumer.
            const int number = sqlite3_system_errno(connection);
            auto error = os_error(number, path, words);
            return number != 0 && error.retryable() ? error : advise(ErrorCode::unavailable, "check the disk");
        }
        // Our statements are constants, so they can only be wrong for a file that someone has altered.
        case SQLITE_ERROR:
        case SQLITE_CONSTRAINT:
        case SQLITE_CORRUPT:
        case SQLITE_NOTADB: return advise(ErrorCode::corrupt, "it is damaged, so restore it or move it aside");
        default: return file_error(ErrorCode::unavailable, path, words);
    }
}

}  // namespace

// mknod makes a private file without opening it. To close a descriptor would drop the POSIX locks of any connection
// that this process has to the same file.
void create_file(const std::string& path) {
    if (::mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) == 0 || errno == EEXIST) return;
    if (errno != ENOENT) throw os_error(errno, path, "it cannot be created");
    throw file_error(ErrorCode::not_found, path, "its folder does not exist; create the folder first");
}

Query::~Query() { sqlite3_reset(statement_); }

bool Query::next() {
    const int result = sqlite3_step(statement_);
    if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
    return result == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::bytes(int column) const {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    if (start == nullptr) return {};
    return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind(std::int64_t number) { database_.check(sqlite3_bind_int64(statement_, ++bound_, number)); }

void Query::bind(std::string_view text) {
    database_.check(sqlite3_bind_text64(statement_, ++bound_, start_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Query::bind(Blob blob) {
    database_.check(sqlite3_bind_blob64(statement_, ++bound_, start_of(blob.bytes), blob.bytes.size(), SQLITE_STATIC));
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path) : path_(std::move(path)) {
    sqlite3* connection = nullptr;
    const int result =
        sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(result);
    check(sqlite3_busy_timeout(connection, busy_milliseconds));
}

void Database::script(const std::string& sql) {
    check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() noexcept {
    if (sqlite3_get_autocommit(connection_.get()) != 0) return;
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::checkpoint() noexcept { sqlite3_wal_checkpoint(connection_.get(), nullptr); }

void Database::checkpoint_on_close(bool wanted) {
    check(sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr));
}

// This borrows SQLite's descriptor, because closing one of our own would drop every POSIX lock that the process has on
// the file.
void Database::read_header(std::span<unsigned char> bytes) const {
    sqlite3_file* file = nullptr;
    check(sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
    const int result = file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), 0);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) {
        throw file_error(ErrorCode::unavailable, path_, sqlite3_errstr(result));
    }
}

bool Database::moved() const {
    int moved = 0;
    check(sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved));
    return moved != 0;
}

std::string Database::real_path() const { return sqlite3_db_filename(connection_.get(), "main"); }

void Database::check(int result) const {
    if (result != SQLITE_OK) throw translate(result, connection_.get(), path_);
}

sqlite3_stmt* Database::prepared(const char* sql) {
    auto& kept = statements_[sql];
    if (!kept) {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
        kept.reset(statement);
    }
    return kept.get();
}

}  // namespace millrace::sqlite
