#pragma once

#include <millrace/export.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

namespace detail {
struct Access;
class Crew;
}  // namespace detail

struct HandleHealth {
    std::string name{};
    bool connected = false;
    bool paused = false;
    bool stuck = false;              ///< A handler is past its timeout and has not finished.
    std::uint64_t in_flight = 0;     ///< Fetched and not yet settled.
    std::uint64_t blocked_keys = 0;  ///< Under `OnFailure::block_key`.
    std::uint64_t handled = 0, retried = 0, dead_lettered = 0;
};

struct Health {
    bool live = false;   ///< No handler is stuck and nothing fatal has happened. A broker outage does not change it.
    bool ready = false;  ///< Every handle has its broker, and the worker is not stopping.
    std::vector<HandleHealth> handles{};
};

/// Handles that are running on threads of their own. Any thread may use it, and it may outlive its App.
/// Destroying it stops it and waits for its handlers, however long they take.
class MILLRACE_API Worker {
public:
    Worker(Worker&& other) noexcept;
    Worker& operator=(Worker&& other) noexcept;
    ~Worker();

    /// Begins a graceful stop and returns at once. A handler may call it.
    void stop();

    /// Blocks until the worker has stopped, or is past its grace period. Returns what `App::run` would.
    int wait();

    Health health() const;

    /// Starts no more of this handle's messages, and unless it is ordered, hands back those that are ready.
    void pause(std::string_view handle);
    void resume(std::string_view handle);

private:
    friend struct detail::Access;
    explicit Worker(std::unique_ptr<detail::Crew> crew);

    std::unique_ptr<detail::Crew> crew_;
};

}  // namespace millrace
