#pragma once

#include <millrace/driver.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/clock.hpp"
#include "drivers/sqlite/store.hpp"
#include "drivers/sqlite/watchdog.hpp"

namespace millrace::sqlite {

/// How often consumers beat, and look at each other's pulses.
inline constexpr std::chrono::milliseconds tick_interval{500};

/// Why the writer is awake.
struct Cue {
    Instant now;
    bool rung = false;  ///< Some process has made messages ready.
    bool tick = false;
};

/// A consumer or a producer, as the writer sees it. Only the writer's thread calls these, but for `overdue`.
///
/// A turn is `look`, then `write` if that asked for it, and then one of `done` and `failed`.
class Party {
public:
    virtual ~Party() = default;

    virtual driver::Declare declares() const = 0;

    /// Whether it needs `Cue::rung` and `Cue::tick`.
    virtual bool listens() const = 0;

    /// Takes in what other threads have handed over, and says whether it wants a turn.
    virtual bool gather(const Cue& cue) = 0;

    /// Inside a Reading. Says whether it needs to write.
    virtual bool look(Store& store) = 0;

    /// Inside a Writing that others share. If that rolls back, this may be called again.
    virtual void write(Store& store) = 0;

    virtual void done() = 0;
    virtual void failed(const Error& error) = 0;

    /// At each tick, even while the file cannot be written.
    virtual void beat(LockFile& /*locks*/) {}

    /// From another thread, again and again while the writer is held up, which may be inside any of the other calls.
    virtual void overdue() {}

    /// When it next wants `gather`, if nothing happens before.
    virtual Instant wake_at() const = 0;

    /// Whether the writer may forget it. `locks` is null if the file never opened.
    virtual bool retire(LockFile* locks) = 0;
};

/// How long a party stays away after a failure.
class Backoff {
public:
    void fail();
    void clear() { *this = {}; }

    bool failing() const { return until_ != never; }
    Instant until() const { return until_; }

    /// How long it has failed without a break.
    Duration lasted() const { return until_ - since_; }

private:
    Instant since_ = never;
    Instant until_ = never;
};

/// The one thread that works on the file for a driver's consumers and producers. Whatever they hand over while one
/// transaction is on its way to the disk goes into the next, so the busier they are, the more share each sync.
class Writer {
public:
    explicit Writer(Settings settings);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    /// Gives the parties one last turn.
    ~Writer();

    const Settings& settings() const { return settings_; }

    void join(std::shared_ptr<Party> party);

    /// Makes the writer call `gather` soon. It costs a system call only once for each round.
    void wake();

private:
    using Parties = std::vector<Party*>;

    void run();
    bool wait();
    void overdue();
    void tick();
    void serve(const Parties& parties);
    Parties look(const Parties& parties);
    std::optional<Error> transact(const Parties& parties);

    const Settings settings_;
    Descriptor alarm_;
    std::atomic<bool> woken_ = false;

    std::mutex mutex_;  // Guards these two.
    std::vector<std::shared_ptr<Party>> joining_;
    bool stopping_ = false;

    // The thread's own.
    std::vector<std::shared_ptr<Party>> parties_;
    std::unique_ptr<Store> store_;
    std::unique_ptr<Descriptor> doorbell_;
    Instant next_tick_ = never;
    bool ticked_ = false;

    Watchdog watchdog_{[this] { overdue(); }};
    std::thread thread_;
};

}  // namespace millrace::sqlite
