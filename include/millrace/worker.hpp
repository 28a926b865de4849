#pragma once

#include <millrace/export.hpp>
#include <millrace/time.hpp>

#include <array>
#include <chrono>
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

/// How many spans of time fell in each bucket.
struct Histogram {
    /// Bucket `i` has those above the bound before it and up to `bounds[i]`. The last has the rest.
    static constexpr auto bounds = [] {
        using namespace std::chrono_literals;
        return std::to_array<Duration>({10us, 100us, 1ms, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s,
                                        10s, 30s, 1min, 5min, 30min, 6h});
    }();

    std::array<std::uint64_t, bounds.size() + 1> counts{};
    double seconds = 0;  ///< Their sum.
};

struct HandleHealth {
    std::string name{};
    bool connected = false;
    bool paused = false;
    bool stuck = false;              ///< A handler is past its timeout and has not finished.
    std::uint64_t in_flight = 0;     ///< Fetched and not yet settled.
    std::uint64_t blocked_keys = 0;  ///< Under `OnFailure::block_key`.
    std::uint64_t handled = 0, retried = 0, dead_lettered = 0;
    std::uint64_t failed = 0;  ///< Attempts in which a handler failed, whatever followed.
    std::uint64_t reconnects = 0;
    int slots = 0, busy_slots = 0;
    bool unavailable = false;  ///< It is paused, or trying one message, after `Outcome::unavailable`.
    Histogram handler_time{};  ///< From the start of an attempt until its handlers, Completions or batch are over.
    Histogram message_age{};   ///< From when a message was published or due until its attempt starts, where it says.
};

struct Health {
    bool live = false;   ///< No handler or loop is stuck, and nothing fatal has happened. A broker outage is neither.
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

    /// Where `.admin` is listening, as `http://HOST:PORT`; empty if it was not asked for.
    std::string admin_url() const;

    /// Starts no more of this handle's messages, and unless it is ordered, hands back those that are ready.
    void pause(std::string_view handle);
    void resume(std::string_view handle);

private:
    friend struct detail::Access;
    explicit Worker(std::unique_ptr<detail::Crew> crew);

    std::unique_ptr<detail::Crew> crew_;
};

}  // namespace millrace
