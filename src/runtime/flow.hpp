#pragma once

#include <millrace/driver.hpp>
#include <millrace/log.hpp>
#include <millrace/worker.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/batch_queue.hpp"
#include "runtime/attempt.hpp"
#include "runtime/copies.hpp"
#include "runtime/fate.hpp"
#include "runtime/settings.hpp"
#include "runtime/window_tuner.hpp"

namespace millrace::detail {

/// Where each unsettled message of one handle stands, from its delivery to its ack. It has no thread, lock or clock,
/// and calls neither drivers nor users' code: events come in with the time, and `step` says what to do about them.
class Flow {
public:
    /// What `step` wants done, in this order.
    struct Effects {
        std::optional<driver::Window> window;
        std::vector<driver::Settlement> settlements;
        std::vector<Copy> copies;
        std::vector<std::stop_source> cancellations;
        std::vector<std::pair<LogLevel, std::string>> notes;
        bool failed = false;   ///< The worker must stop with an error.
        bool emptied = false;  ///< It is stopping and holds nothing. Once the above is done, call `finish`.
        Instant next = never;  ///< When to step again, unless `wants_step` says so sooner.
    };

    /// A slot's next piece of work, if any.
    struct Task {
        Attempt* run = nullptr;
        std::shared_ptr<Attempt> judge{};
    };

    using MakeAttempt = std::function<std::shared_ptr<Attempt>()>;

    Flow(const Settings& settings, bool drain, MakeAttempt make_attempt);

    // Its life, in order.
    void open(const driver::Capabilities& capabilities);
    void begin();
    void pause(bool paused);
    void stop();
    void end_grace();
    void finish();

    // From the driver.
    void deliver(driver::Batch batch);
    void lost(driver::Token first, driver::Token last);
    void copied(std::uint64_t ticket, const Error* error, Instant now);

    // From slots.
    Task next(int slot, Instant now);
    void returned(int slot, Instant now);
    void conclude(const std::shared_ptr<Attempt>& attempt, Fate fate, Instant now);

    /// Swaps in the settlements that have gathered, if it is time for a slot to send them.
    void take_settlements(std::vector<driver::Settlement>& empty, Instant now);

    /// From any thread: a Completion or a publish of this attempt is over.
    void close_part(const std::shared_ptr<Attempt>& attempt);

    Effects step(Instant now, Timestamp wall);

    /// True once for each time that something has happened which `step` should see promptly.
    bool wants_step() { return std::exchange(wants_step_, false); }

    bool has_task() const { return !unjudged_.empty() || (!ready_.empty() && running()); }
    bool opened() const { return opened_; }
    bool finished() const { return finished_; }

    /// It holds nothing, and waits for none of its own retries.
    bool idle() const { return unsettled() == 0 && settlements_.empty() && awaited_.empty(); }
    std::uint64_t deliveries() const { return deliveries_; }
    HandleHealth health() const;

private:
    using Verb = driver::Settlement::Verb;

    bool running() const { return begun_ && !paused_ && !stopping_; }
    std::size_t parked() const { return held_.size() + copies_.size() + outlasting_.size(); }
    std::size_t unsettled() const { return ready_.size() + busy_slots_ + parked(); }

    void settle(driver::Token token, Verb verb) { settlements_.push_back({token, verb}); }
    void succeed(const Attempt& attempt);
    void cancel(Attempt& attempt, Cancel why);
    void hand_back(std::size_t keep);
    void hand_back_parked();
    void wake_held(Instant now);
    void resize(Instant now);
    Instant enforce_timeout(Instant now);
    void stop_awaiting(Timestamp due);

    template <class Visit>
    void for_each_attempt(Visit visit) const;

    const Settings settings_;
    const bool drain_;
    MakeAttempt make_attempt_;

    bool opened_ = false, begun_ = false, paused_ = false, stopping_ = false, grace_over_ = false, finished_ = false;
    bool releases_count_ = false;

    struct Slot {
        std::shared_ptr<Attempt> attempt;
        bool busy = false;
    };

    // Each unsettled message is in exactly one of these five.
    BatchQueue ready_;
    std::vector<Slot> slots_;
    std::unordered_set<std::shared_ptr<Attempt>> outlasting_;  // Its handlers have returned, but it is not concluded.
    std::multimap<Instant, driver::Batch> held_;
    Copies copies_;

    std::size_t busy_slots_ = 0;
    std::deque<std::shared_ptr<Attempt>> unjudged_;  // Those of `outlasting_` that wait for a slot.
    std::multiset<Timestamp> awaited_;               // When draining: the due times of our retries on the broker.

    WindowTuner tuner_;
    driver::Window window_;  // As the driver last heard it.
    std::vector<driver::Settlement> settlements_;
    Instant last_flush_{};

    Effects effects_;
    bool wants_step_ = false;
    bool active_ = false;   // Something has started or finished since the last step.
    bool watched_ = false;  // A step is due within a tick.
    std::uint64_t deliveries_ = 0, handled_ = 0, retried_ = 0, dead_lettered_ = 0;
};

}  // namespace millrace::detail
