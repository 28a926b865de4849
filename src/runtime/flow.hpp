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
#include "runtime/admission.hpp"
#include "runtime/attempt.hpp"
#include "runtime/copies.hpp"
#include "runtime/fate.hpp"
#include "runtime/key_lanes.hpp"
#include "runtime/meter.hpp"
#include "runtime/settings.hpp"
#include "runtime/terms.hpp"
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
        const Attempts* batch = nullptr;
    };

    using MakeAttempt = std::function<std::shared_ptr<Attempt>()>;

    Flow(const Settings& settings, const Terms& terms, MakeAttempt make_attempt);

    // Its life, in order.
    void open(const driver::Capabilities& capabilities);
    void begin();
    void pause(bool paused);
    void hush(bool hushed);
    void stop();
    void fail() { effects_.failed = stopping_ = wants_step_ = true; }
    void end_grace();
    void finish();

    // From the driver.
    void deliver(driver::Batch batch);
    void lost(driver::Token first, driver::Token last);
    void copied(std::uint64_t ticket, const Error* error, Instant now);

    // From slots.
    Task next(int slot, Instant now);
    void restart(Attempt& attempt, Instant now);
    void returned(int slot, Instant now);
    void batch_returned(int slot, Instant now);
    void conclude(const std::shared_ptr<Attempt>& attempt, Fate fate, Instant now);

    /// Swaps in the settlements that have gathered, if it is time for a slot to send them.
    void take_settlements(std::vector<driver::Settlement>& empty, Instant now);

    /// From any thread: a Completion or a publish of this attempt is over.
    void close_part(const std::shared_ptr<Attempt>& attempt);

    Effects step(Instant now, Timestamp wall);

    /// True once for each time that something has happened which `step` should see promptly.
    bool wants_step() { return std::exchange(wants_step_, false); }

    bool has_task() const { return !hushed_ && (!unjudged_.empty() || can_start() || has_batch()); }
    bool opened() const { return opened_; }
    bool finished() const { return finished_; }

    /// It holds nothing but blocked keys, and waits for none of its own retries.
    bool idle() const {
        return unsettled() == blocked_.size() + lanes_.waiting() && settlements_.empty() && awaited_.empty();
    }
    bool window_full() const { return window_.messages > 0 && unsettled() >= window_.messages; }

    /// Whether a handler, or the copy that it led to, is still going.
    bool unfinished() const { return busy_slots_ + outlasting_.size() + copies_.size() > 0; }
    std::size_t busy_slots() const { return busy_slots_; }

    /// When the oldest of the attempts began that a Completion keeps open; `never` if there is none.
    Instant deferred_since() const;

    std::uint64_t deliveries() const { return deliveries_; }
    HandleHealth health() const;

private:
    using Verb = driver::Settlement::Verb;
    using AttemptSet = std::unordered_set<std::shared_ptr<Attempt>>;

    struct Slot {
        std::shared_ptr<Attempt> attempt;
        AttemptSet::node_type node;  // What it came in, if it was a spare.
        bool busy = false;           // With that attempt, or else with the batch.
        Attempts batch;
        Instant batch_started;
    };

    bool running() const { return begun_ && !paused_ && !stopping_ && !admission_.tripped(); }
    bool can_start() const { return runnable() > 0 && running() && admission_.allows(); }
    bool has_batch() const { return !gathered_.empty() && is_batch_ready(); }
    bool is_batch_ready() const;
    std::size_t parked() const {
        return outlasting_.size() + held_.size() + copies_.size() + blocked_.size() + lanes_.waiting();
    }
    std::size_t runnable() const { return resumed_.size() + ready_.size(); }
    std::size_t unsettled() const { return runnable() + busy_slots_ - batching_slots_ + parked(); }

    void settle(const driver::Token& token, Verb verb) {
        // Built in place: copying a temporary that was written field by field stalls the processor.
        auto& settlement = settlements_.emplace_back();
        settlement.token = token;
        settlement.verb = verb;
    }
    Task start(int slot, Instant now);
    void give_attempt(Slot& slot);
    std::shared_ptr<Attempt> outlast(Slot& slot);
    void retire(AttemptSet::node_type node);
    Task start_batch(int slot, Instant now);
    void gather(const std::shared_ptr<Attempt>& attempt, Instant now);
    void end_probe(bool told);
    std::optional<driver::Batch> take_runnable();
    void leave(const driver::Incoming& item);
    void succeed(Attempt& attempt);
    void cancel(Attempt& attempt, Cancel why);
    void hand_back(std::size_t keep);
    void hand_back(const driver::Batch& one) { settle(one.items.front().token, Verb::release); }
    void hand_back_parked();
    void give_up_waiting();
    Instant stalled_at() const;
    void wake_held(Instant now);
    void keep_order_after_loss(const std::unordered_set<std::string>& keys);
    driver::Window wanted_window() const;
    void resize(Instant now);
    Instant enforce_timeout(Instant now);
    void stop_awaiting(Timestamp due);

    template <class Visit>
    void for_each_attempt(Visit visit) const;

    const Settings settings_;
    const bool drain_;
    MakeAttempt make_attempt_;

    bool opened_ = false, begun_ = false, paused_ = false, stopping_ = false, grace_over_ = false, finished_ = false;
    bool hushed_ = false, ordered_ = false, releases_count_ = false;

    // Each unsettled message is in exactly one of these. From `resumed_` on, it has its key to itself.
    BatchQueue ready_;
    KeyLanes lanes_;
    std::deque<driver::Batch> resumed_;  // Its wait is over, so it goes ahead of what is ready.
    std::vector<Slot> slots_;
    AttemptSet outlasting_;  // Its handlers have returned, but it is not concluded.
    std::multimap<Instant, driver::Batch> held_;
    Copies copies_;
    std::vector<driver::Batch> blocked_;

    std::vector<AttemptSet::node_type> spare_;  // So that an attempt which outlasts its handlers costs no allocation.
    std::shared_ptr<const void> last_storage_;  // From a message that is done, for the next of its batch.

    std::size_t busy_slots_ = 0, batching_slots_ = 0;

    Attempts gathered_;           // Those of `outlasting_` that wait for a batch.
    std::size_t in_batches_ = 0;  // Those, and the ones whose batch is running.
    Instant batch_due_ = never;
    bool batch_overdue_ = false;

    std::deque<std::shared_ptr<Attempt>> unjudged_;  // Those of `outlasting_` that wait for a slot.
    std::multiset<Timestamp> awaited_;               // When draining: the due times of our retries on the broker.

    Admission admission_;
    WindowTuner tuner_;
    driver::Window window_;  // As the driver last heard it.
    std::vector<driver::Settlement> settlements_;
    Instant last_flush_{};

    Effects effects_;
    bool wants_step_ = false;
    bool active_ = false;   // Something has started or finished since the last step.
    bool watched_ = false;  // A step is due within a tick.
    std::uint64_t deliveries_ = 0;
    Meter meter_;
};

}  // namespace millrace::detail
