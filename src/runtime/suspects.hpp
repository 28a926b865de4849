#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "runtime/crash_journal.hpp"

namespace millrace::detail {

/// One queue's files in the state folder, which all the workers of this host share. docs/failures.md has their format.
class SuspectFiles {
public:
    /// A message that was being handled when a process died.
    struct Record {
        int crashes = 0;
        int lone_crashes = 0;   ///< Those in which it had the process to itself.
        std::int64_t seen = 0;  ///< Seconds since 1970.
    };
    using Records = std::unordered_map<std::uint64_t, Record>;

    /// `queue` is any text that tells it from other queues. This and the rest throw Error.
    explicit SuspectFiles(std::string_view queue);

    /// Adds what dead processes have left in their journals, and gives all the suspects.
    Records investigate() const;

    /// Takes a suspect off the file, if it can; one that stays costs a little time at worst.
    void clear(std::uint64_t fingerprint) const noexcept;

    std::shared_ptr<CrashJournal> open_journal(std::size_t cells) const;

private:
    Records read() const;
    void write(const Records& records) const;

    std::string folder_, stem_;
};

}  // namespace millrace::detail
