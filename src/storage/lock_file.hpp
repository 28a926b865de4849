#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/file.hpp"

namespace millrace::sqlite {

/// Names a consumer in the file. Never 0, which stands for nobody.
using Owner = std::int64_t;

/// The empty file beside the database by which processes take turns, show that they are alive and wake each other.
///
/// All of it rests on open file description locks, which need no disk space and no clock, and which the kernel drops
/// when their process dies. One thread at a time.
class LockFile {
public:
    static constexpr Owner highest_owner = (Owner{1} << 53) - 1;

    /// Creates it if need be, with the permissions of the database.
    explicit LockFile(const std::string& database_path);

    const std::string& path() const { return path_; }

    /// Held around every transaction that writes and every checkpoint. Besides keeping writers in turn, that rules out
    /// the race between a checkpoint and a log reset that can corrupt a file in SQLite before 3.51.3.
    class Turn {
    public:
        /// Waits briefly, and then throws `timeout`.
        explicit Turn(LockFile& file);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();

    private:
        LockFile& file_;
    };

    /// Makes a new owner, which is present until it leaves or this object is destroyed.
    Owner enter();
    void leave(Owner owner) noexcept;

    /// The same for a chosen owner. False if that one is present through another LockFile.
    bool enter_as(Owner owner);

    /// Changes what `pulse` gives for this owner. `count` goes up by one with each call.
    void beat(Owner owner, std::uint32_t count) noexcept;

    /// Empty if the owner has gone. Otherwise a number that changes with each of its beats.
    std::optional<std::int64_t> pulse(Owner owner) const;

    /// Wakes whoever watches `path()` for a change of attributes.
    void ring() const noexcept;

private:
    bool lock(std::int64_t start, std::int64_t length) noexcept;
    void unlock(std::int64_t start, std::int64_t length) noexcept;

    std::string path_;
    Descriptor holder_;
    Descriptor observer_;  // A description cannot see its own locks.
};

}  // namespace millrace::sqlite
