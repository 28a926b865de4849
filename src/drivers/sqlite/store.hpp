#pragma once

#include <millrace/driver.hpp>

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/database.hpp"
#include "storage/lock_file.hpp"

namespace millrace::sqlite {

/// What a URL says.
struct Settings {
    std::string path;                       ///< Absolute, so SQLite never takes it for a URI.
    std::optional<std::int64_t> max_bytes;  ///< A bound on the `stored_size` of all messages.
};

/// An open queue file that is known to be ours. One thread at a time.
///
/// Nothing here waits long for another process: it throws `timeout`, and the caller tries again.
class Store {
public:
    Store(const Settings& settings, driver::Declare declare);

    Database& database() { return database_; }
    LockFile& locks() { return locks_; }

    /// How many more bytes of messages `max_bytes` allows.
    std::int64_t room();

    /// Makes the open Writing wake the consumers of every process when it commits.
    void announce() { news_ = true; }

    /// A transaction that sees one state of the file, and holds up no writer.
    class Reading {
    public:
        explicit Reading(Store& store);
        Reading(const Reading&) = delete;
        Reading& operator=(const Reading&) = delete;
        ~Reading() { store_.database_.roll_back(); }

    private:
        Store& store_;
    };

    /// A transaction that has the file to itself. It rolls back unless it was committed.
    class Writing {
    public:
        explicit Writing(Store& store);
        Writing(const Writing&) = delete;
        Writing& operator=(const Writing&) = delete;
        ~Writing();

        /// Returns once the changes are on the disk. Its errors are marked `may_arrive()` where they might be there.
        void commit();

    private:
        Store& store_;
        LockFile::Turn turn_;
        bool committed_ = false;
    };

private:
    void begin(const char* sql);

    std::optional<std::int64_t> max_bytes_;
    Database database_;
    LockFile locks_;
    std::vector<std::pair<std::string, ino_t>> companions_;  // The files beside the database.
    bool news_ = false;
};

}  // namespace millrace::sqlite
