#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "runtime/attempt.hpp"
#include "runtime/suspects.hpp"

namespace millrace::detail {

/// Finds the messages of one queue that crash the process. A message that was in a handler at two crashes runs alone,
/// and is rejected once the process has died under it alone three times. Any slot may use it.
class Quarantine {
public:
    /// Throws Error if there is no state folder that it can use.
    Quarantine(std::string_view queue, int slots);
    Quarantine(const Quarantine&) = delete;
    Quarantine& operator=(const Quarantine&) = delete;
    ~Quarantine();

    /// Runs the handlers as `detail::dispatch` does, taking the care that this message needs.
    void dispatch(Attempt& attempt, const Clock& clock);

private:
    SuspectFiles::Record record_of(std::uint64_t fingerprint);
    bool dispatch_alone(Attempt& attempt, const Clock& clock, std::uint64_t fingerprint) const;
    void close_case(std::uint64_t fingerprint, bool convicted);

    const SuspectFiles files_;
    std::mutex mutex_;  // Guards the next two.
    std::vector<std::uint64_t> convicted_;
    SuspectFiles::Records suspects_;
    std::atomic<bool> any_suspects_;
    const std::shared_ptr<CrashJournal> journal_;
};

}  // namespace millrace::detail
