#pragma once

// Once-only effects. docs/once.md has what is promised, and what cannot be.

#include <millrace/export.hpp>
#include <millrace/hooks.hpp>
#include <millrace/message.hpp>
#include <millrace/text.hpp>
#include <millrace/time.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace millrace {

/// Where `deduplicate` keeps what has been handled, and what is being handled. Any thread may call it, several at
/// once. A key is bytes that name a queue, a handler and a message id. It fails by throwing.
class MILLRACE_API IdStore {
public:
    enum class Claim {
        granted,  ///< The caller has the key to itself, until it calls `release`.
        busy,     ///< Someone else has it.
        done,     ///< It is remembered until after `now`.
    };

    IdStore() = default;
    IdStore(const IdStore&) = delete;
    IdStore& operator=(const IdStore&) = delete;
    virtual ~IdStore();

    /// One atomic step for all who share the store. A claim must lapse if its process dies.
    virtual Claim claim(std::string_view key, Timestamp now) = 0;

    /// The handler of a claimed key has succeeded. Gives how many keys were forgotten early, to make room.
    virtual std::size_t remember(std::string_view key, Timestamp now, Timestamp until) = 0;

    /// Ends a claim, whether or not the key was remembered.
    virtual void release(std::string_view key) noexcept = 0;
};

struct MemoryStoreOptions {
    /// Only this many of the latest are kept, whatever their window.
    std::size_t max_ids = 1'000'000;
};

struct SqliteStoreOptions {
    /// Only this many of the latest are kept, whatever their window.
    std::size_t max_ids = 10'000'000;

    /// Wait for the disk after each message. Without it a crash still forgets nothing, but a power cut may.
    bool sync = true;
};

/// A store for one process, which ends with it.
MILLRACE_API std::shared_ptr<IdStore> memory_store(MemoryStoreOptions options = {});

/// A store in a file of its own, which the processes of one host may share. It opens or creates the file now, and
/// throws Error if it cannot.
MILLRACE_API std::shared_ptr<IdStore> sqlite_store(const Text& path, SqliteStoreOptions options = {});

struct DeduplicateOptions {
    /// What makes two messages the same; empty for a message that has nothing of the kind. Default: `Message::id`.
    std::function<std::string(const Message&)> id{};
};

/// Middleware that skips a handler for a message whose id it has succeeded on within the last `window`.
/// A copy that comes while another is running waits for its outcome. Throws Error for no store or no window.
MILLRACE_API Middleware deduplicate(std::shared_ptr<IdStore> store, Duration window, DeduplicateOptions options = {});

}  // namespace millrace
