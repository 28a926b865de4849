#pragma once

#include <millrace/options.hpp>
#include <millrace/worker.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "runtime/drain.hpp"
#include "runtime/subscription.hpp"
#include "runtime/timetable.hpp"

namespace millrace::detail {

/// The exit codes of a worker.
inline constexpr int exit_clean = 0, exit_failed = 1;

/// What concerns all the handles of a worker: starting together, draining, stopping and the exit code. It owns no
/// thread. One thread calls `step`, whenever its time has come or the alarm has rung; any thread may call the rest.
class Supervisor {
public:
    /// There must be at least one plan.
    Supervisor(const std::vector<std::shared_ptr<const Plan>>& plans, const RunOptions& options);

    std::span<const std::unique_ptr<Subscription>> subscriptions() const { return subscriptions_; }
    std::span<const std::unique_ptr<Timetable>> timetables() const { return timetables_; }
    Alarm& alarm() const { return *terms_.alarm; }
    Log& log() const { return *log_; }

    /// Blocks. False if the broker is out of reach and it is worth calling again.
    bool open(Timetable& timetable, bool first_try);

    /// Returns when it next needs to be called.
    Instant step(Instant now);

    /// The same for the schedules.
    Instant step_schedules(Instant now);

    /// The same for the log's summaries, which go by the system's clock.
    Instant step_log(Instant now);

    /// Starts the grace period, unless it has started.
    void stop(Instant now);

    /// Stops with an exit code that says so. The first `error` is logged and kept.
    void fail(Instant now, std::string_view handle, const std::optional<Error>& error);

    void pause(std::string_view handle, bool paused);

    /// Whether every handle has tried its broker, and been allowed to fetch.
    bool begun() const { return begun_; }

    /// Fires at the first step after `stop`.
    std::stop_token stop_token() const { return told_to_stop_.get_token(); }

    /// When it must have ended; `never` until it is stopping.
    Instant deadline() const;

    int exit_code() const { return exit_code_; }
    std::optional<Error> error() const;
    Health health() const;

private:
    bool stopping() const { return grace_ends_.load() != never; }
    Instant step_all(Instant now);
    bool has_done_enough() const;
    void begin(Instant now);
    void end_drain(Instant now);
    void end_grace(Instant now);

    const Duration grace_;
    const std::shared_ptr<Log> log_;
    Terms terms_;
    std::vector<std::unique_ptr<Subscription>> subscriptions_;
    std::vector<std::unique_ptr<Timetable>> timetables_;

    std::atomic<std::size_t> timetables_tried_ = 0;
    std::stop_source told_to_stop_;
    std::atomic<bool> begun_ = false;
    std::atomic<Instant> grace_ends_ = never;
    std::atomic<Instant> stepping_since_ = never;  // By the system's clock.
    std::atomic<bool> overdue_ = false;
    std::atomic<int> exit_code_ = exit_clean;
    mutable std::mutex mutex_;  // Guards the error.
    std::optional<Error> error_;

    // For the stepping thread only.
    std::optional<Drain> drain_;
    bool grace_over_ = false;
};

}  // namespace millrace::detail
