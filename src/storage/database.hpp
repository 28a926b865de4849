#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace millrace::sqlite {

class Database;

/// Makes an empty file that only its owner can read, unless the path is taken.
void create_file(const std::string& path);

/// Binds as a BLOB, where a plain view binds as TEXT.
struct Blob {
    std::string_view bytes;
};

/// One run of a statement. Arguments are not copied, and must last as long as it does.
class Query {
public:
    template <class... Arguments>
    Query(const Database& database, sqlite3_stmt* statement, const Arguments&... arguments)
        : database_(database), statement_(statement) {
        (bind(arguments), ...);
    }
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query();

    /// Moves to the next row, if there is one.
    bool next();

    /// NULL reads as 0.
    std::int64_t integer(int column) const;

    /// Lasts until `next`.
    std::string_view bytes(int column) const;

private:
    void bind(std::int64_t number);
    void bind(std::string_view text);
    void bind(Blob blob);

    const Database& database_;
    sqlite3_stmt* statement_;
    int bound_ = 0;
};

/// A connection to an existing file. One thread at a time. Every failure is thrown as an Error.
///
/// Statements are prepared once and found again by address, so `sql` must be a constant.
class Database {
public:
    explicit Database(std::string path);

    template <class... Arguments>
    Query query(const char* sql, const Arguments&... arguments) {
        return {*this, prepared(sql), arguments...};
    }

    template <class... Arguments>
    void run(const char* sql, const Arguments&... arguments) {
        for (auto rows = query(sql, arguments...); rows.next();) {
        }
    }

    /// The first column of the first row.
    template <class... Arguments>
    std::optional<std::int64_t> integer(const char* sql, const Arguments&... arguments) {
        auto rows = query(sql, arguments...);
        return rows.next() ? std::optional{rows.integer(0)} : std::nullopt;
    }

    /// Runs several statements and keeps none.
    void script(const std::string& sql);

    /// Ends the open transaction, if there is one.
    void roll_back() noexcept;

    /// Copies as much of the write-ahead log to the file as it can.
    void checkpoint() noexcept;

    void checkpoint_on_close(bool wanted);

    /// Fills `bytes` from the start of the file, and with zeros past its end. It takes no lock and changes nothing.
    void read_header(std::span<unsigned char> bytes) const;

    /// Whether the path no longer leads to the file that is open.
    bool moved() const;

    const std::string& path() const { return path_; }

    /// With symbolic links resolved.
    std::string real_path() const;

    /// Throws unless `result` is SQLITE_OK.
    void check(int result) const;

private:
    struct Close {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    sqlite3_stmt* prepared(const char* sql);

    std::string path_;
    std::unique_ptr<sqlite3, Close> connection_;
    std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace millrace::sqlite
