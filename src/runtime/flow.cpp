#include "runtime/flow.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// Slots send the acks that have gathered this often.
constexpr auto flush_interval = 1ms;

/// A busy handle is stepped this often, which bounds the wait of an ack that is caught behind a slow handler.
constexpr auto busy_tick = 10ms;

/// A draining worker waits this long past due for a retry, which another worker may have taken.
constexpr auto overdue = 2s;

Duration wait_before_resending(int failures) { return std::min<Duration>(250ms * (1 << std::min(failures, 7)), 30s); }

}  // namespace

Flow::Flow(const Settings& settings, const Terms& terms, MakeAttempt make_attempt)
    : settings_(settings),
      drain_(terms.drain),
      make_attempt_(std::move(make_attempt)),
      slots_(settings.concurrency),
      admission_(settings.between_starts, terms.attempts_left) {}

template <class Visit>
void Flow::for_each_attempt(Visit visit) const {
    for (const auto& slot : slots_) {
        if (slot.busy && slot.batch.empty()) visit(*slot.attempt);
    }
    for (const auto& attempt : outlasting_) visit(*attempt);
}

void Flow::open(const driver::Capabilities& capabilities) {
    tuner_ = {settings_.concurrency, settings_.prefetch, capabilities, settings_.batch_max, settings_.between_starts};
    ordered_ = settings_.is_ordered(capabilities);
    releases_count_ = capabilities.limits_deliveries;
    opened_ = wants_step_ = true;
}

void Flow::begin() { begun_ = wants_step_ = true; }

void Flow::pause(bool paused) {
    paused_ = paused;
    wants_step_ = true;
}

void Flow::hush(bool hushed) { hushed_ = hushed; }

void Flow::stop() { stopping_ = wants_step_ = true; }

void Flow::end_grace() {
    grace_over_ = wants_step_ = true;
    for_each_attempt([this](Attempt& attempt) { cancel(attempt, Cancel::grace); });
}

void Flow::finish() {
    finished_ = true;
    // Attempts own the station that owns this.
    slots_.clear();
    outlasting_.clear();
    spare_.clear();
    unjudged_.clear();
    gathered_.clear();
}

void Flow::deliver(driver::Batch batch) {
    if (batch.items.empty() || finished_) return;
    std::size_t bytes = 0;
    for (const auto& item : batch.items) bytes += item.record.body.size();
    tuner_.arrived(batch.items.size(), bytes);
    deliveries_ += batch.items.size();
    ready_.push_back(std::move(batch));
    if (!running()) wants_step_ = true;
}

void Flow::lost(driver::Token first, driver::Token last) {
    std::unordered_set<std::string> keys;
    const auto is_lost = [&](const driver::Incoming& item) {
        if (item.token < first || last < item.token) return false;
        if (ordered_ && !item.record.key.empty()) keys.emplace(item.record.key);
        return true;
    };
    std::vector<driver::Batch> owners;
    const auto is_lost_owner = [&](const driver::Batch& one) {
        if (!is_lost(one.items.front())) return false;
        owners.push_back(one);
        return true;
    };
    ready_.erase_if(is_lost);
    lanes_.erase_if(is_lost);
    std::erase_if(resumed_, is_lost_owner);
    std::erase_if(blocked_, is_lost_owner);
    std::erase_if(held_, [&](const auto& entry) { return is_lost_owner(entry.second); });
    copies_.erase_if([&](const Copy& copy) { return is_lost_owner(copy.batch); });
    std::erase_if(settlements_, [&](const auto& each) { return first <= each.token && each.token <= last; });
    for_each_attempt([&](Attempt& attempt) {
        if (is_lost(attempt.item())) cancel(attempt, Cancel::lost);
    });
    if (!keys.empty()) keep_order_after_loss(keys);
    for (const auto& one : owners) leave(one.items.front());
    wants_step_ = true;
}

// A broker may take back one message and leave us the next of its key, which must not run first.
void Flow::keep_order_after_loss(const std::unordered_set<std::string>& keys) {
    const auto follow = [&](const driver::Incoming& item) {
        if (!keys.contains(std::string{item.record.key})) return false;
        settle(item.token, Verb::release);
        return true;
    };
    ready_.erase_if(follow);
    lanes_.erase_if(follow);
}

void Flow::copied(std::uint64_t ticket, const Error* error, Instant now) {
    auto copy = copies_.answered(ticket);
    if (!copy) return;
    wants_step_ = true;
    if (error == nullptr) {
        meter_.dead_lettered += copy->dead ? 1 : 0;
        settle(copy->token(), Verb::ack);
        leave(copy->batch.items.front());
    } else if (!copy->dead) {
        effects_.notes.emplace_back(LogLevel::warning, fmt::format("a retry waits in the worker: {}", error->what()));
        held_.emplace(copy->due, std::move(copy->batch));
    } else {
        effects_.notes.emplace_back(LogLevel::error,
                                    fmt::format("a dead letter stays in its queue: {}", error->what()));
        // A drain would otherwise wait for ever.
        if (drain_ && !error->retryable()) effects_.failed = true;
        const auto again = now + wait_before_resending(++copy->failures);
        copies_.send_at(again, std::move(*copy));
    }
}

Flow::Task Flow::next(int slot, Instant now) {
    if (admission_.limited()) admission_.tick(now);
    if (!has_task()) return {};
    active_ = true;
    if (!std::exchange(watched_, true)) wants_step_ = true;
    if (!unjudged_.empty()) {
        Task task{.judge = std::move(unjudged_.front())};
        unjudged_.pop_front();
        return task;
    }
    if (!has_batch()) {
        if (auto task = start(slot, now); task.run != nullptr) return task;
    }
    return has_batch() ? start_batch(slot, now) : Task{};
}

Flow::Task Flow::start(int slot, Instant now) {
    if (!admission_.reserve()) return {};
    auto one = take_runnable();
    if (!one) {
        admission_.unreserve();
        return {};
    }
    auto& attempt = slots_[slot].attempt;
    if (!attempt) give_attempt(slots_[slot]);
    if (admission_.limited()) {
        attempt->probe = admission_.start(now, runnable() > 0);
        if (!admission_.allows()) wants_step_ = true;
    }
    Access::show(attempt->message, one->items.data(), std::move(one->storage));
    attempt->slot = slot;
    attempt->started = now;
    attempt->open = 1;
    slots_[slot].busy = true;
    ++busy_slots_;
    return {.run = attempt.get()};
}

void Flow::give_attempt(Slot& slot) {
    if (spare_.empty()) {
        slot.attempt = make_attempt_();
        return;
    }
    slot.node = std::move(spare_.back());
    slot.attempt = std::move(slot.node.value());
    spare_.pop_back();
}

std::shared_ptr<Attempt> Flow::outlast(Slot& slot) {
    if (slot.node.empty()) return *outlasting_.insert(std::move(slot.attempt)).first;
    slot.node.value() = std::move(slot.attempt);
    return *outlasting_.insert(std::move(slot.node)).position;
}

void Flow::retire(AttemptSet::node_type node) {
    // A spare keeps its cell in the crash journal, which must not leave another attempt without one.
    if (!node.value()->is_reusable() || outlasting_.size() + spare_.size() >= noted_attempts) return;
    node.value()->let_go_of_message();
    spare_.push_back(std::move(node));
}

std::optional<driver::Batch> Flow::take_runnable() {
    if (!resumed_.empty()) {
        auto one = std::move(resumed_.front());
        resumed_.pop_front();
        return one;
    }
    while (!ready_.empty()) {
        auto one = ready_.pop_front(std::move(last_storage_));
        if (!ordered_ || lanes_.enter(one)) return one;
    }
    return std::nullopt;
}

void Flow::leave(const driver::Incoming& item) {
    if (!ordered_) return;
    if (auto next = lanes_.leave(item.record.key)) resumed_.push_back(std::move(*next));
}

void Flow::restart(Attempt& attempt, Instant now) {
    attempt.started = now;
    wants_step_ = true;
}

void Flow::returned(int slot, Instant now) {
    auto& attempt = slots_[slot].attempt;
    slots_[slot].busy = false;
    --busy_slots_;
    active_ = true;
    if (!std::exchange(watched_, true) || stopping_ || admission_.spent()) wants_step_ = true;
    if (attempt->early) {
        admission_.refund();
    } else {
        tuner_.handled(now - attempt->started, attempt->gathered ? 0 : 1);
        meter_.add_age(attempt->progress.due.value_or(attempt->item().timestamp), attempt->started);
        if (attempt->progress.due) stop_awaiting(*attempt->progress.due);
    }
    if (attempt->open == 1 && !attempt->gathered && attempt->is_reusable()) {
        meter_.handler_time.add(now - attempt->started);
        attempt->note.clear();
        succeed(*attempt);
        if (!ready_.empty()) last_storage_ = Access::take_storage(attempt->message);
        attempt->let_go_of_message();
        return;
    }
    // A publish that is still open runs none of the user's code, so it cannot crash.
    if (!attempt->ever_deferred && !attempt->gathered) attempt->note.clear();
    attempt->ended = now;
    const auto outlasting = outlast(slots_[slot]);
    outlasting->gathered ? gather(outlasting, now) : close_part(outlasting);
}

void Flow::close_part(const std::shared_ptr<Attempt>& attempt) {
    if (--attempt->open > 0) return;
    attempt->note.clear();
    const auto found = outlasting_.find(attempt);
    if (found == outlasting_.end()) return;  // It was handed back when the grace period ended.
    if (!attempt->early) meter_.handler_time.add(attempt->ended - attempt->started);
    if (!attempt->finals.empty() || (attempt->cancel != Cancel::lost && (attempt->early || !attempt->faults.empty()))) {
        unjudged_.push_back(attempt);
        return;
    }
    // Success needs no slot, and must not wait behind a slow handler for one.
    succeed(*attempt);
    retire(outlasting_.extract(found));
    if (busy_slots_ == 0 || !watched_ || stopping_) wants_step_ = true;
}

void Flow::succeed(Attempt& attempt) {
    leave(attempt.item());
    if (std::exchange(attempt.probe, false)) end_probe(attempt.cancel != Cancel::lost);
    if (attempt.cancel == Cancel::lost) return;
    ++meter_.handled;
    settle(attempt.item().token, Verb::ack);
}

void Flow::end_probe(bool told) {
    if (admission_.probed(told))
        effects_.notes.emplace_back(LogLevel::info, "what it relies on is back, so it resumes");
    wants_step_ = true;
}

void Flow::conclude(const std::shared_ptr<Attempt>& attempt, Fate fate, Instant now) {
    if (outlasting_.erase(attempt) == 0) return;
    if (fate.kind != Fate::Kind::ack || !watched_ || stopping_) wants_step_ = true;
    if (fate.kind == Fate::Kind::stop) effects_.failed = stopping_ = true;
    if (fate.pause) admission_.trip(after(now, *fate.pause));
    if (std::exchange(attempt->probe, false)) end_probe(fate.failed || fate.kind == Fate::Kind::ack);
    meter_.failed += fate.failed ? 1 : 0;
    if (attempt->cancel == Cancel::lost) return leave(attempt->item());
    const bool retry = fate.kind == Fate::Kind::hold || fate.kind == Fate::Kind::resend;
    meter_.retried += retry && fate.counted ? 1 : 0;
    switch (fate.kind) {
        case Fate::Kind::ack: succeed(*attempt); break;
        case Fate::Kind::release:
        case Fate::Kind::stop:
            settle(attempt->item().token, Verb::release);
            leave(attempt->item());
            break;
        case Fate::Kind::block: blocked_.push_back(std::move(fate.copy)); break;
        case Fate::Kind::hold: held_.emplace(after(now, fate.wait), std::move(fate.copy)); break;
        case Fate::Kind::resend:
            if (drain_ && !attempt->early) awaited_.insert(fate.due);
            copies_.send_at(now, {.batch = std::move(fate.copy), .due = after(now, fate.wait)});
            break;
        case Fate::Kind::dead: copies_.send_at(now, {.batch = std::move(fate.copy), .dead = true}); break;
    }
}

void Flow::take_settlements(std::vector<driver::Settlement>& empty, Instant now) {
    // Otherwise `step` sends them, after it has shut the window: a release must not come straight back.
    if (settlements_.empty() || !running()) return;
    const bool out_of_work = busy_slots_ == 0 || (runnable() == 0 && busy_slots_ < slots_.size());
    if (!out_of_work && settlements_.size() * 2 < window_.messages && now - last_flush_ < flush_interval) return;
    settlements_.swap(empty);
    last_flush_ = now;
}

Flow::Effects Flow::step(Instant now, Timestamp wall) {
    if (finished_) return {};
    last_storage_.reset();
    meter_.set_clocks(now, wall);
    admission_.tick(now);
    batch_overdue_ = now >= batch_due_;
    wake_held(now);
    if (opened_) resize(now);
    if (stopping_) give_up_waiting();
    // In order, nothing goes back before the end: it could be overtaken, or overtake a handler that is still running.
    if (stopping_ && (!ordered_ || !unfinished())) hand_back_parked();
    if (ordered_ ? stopping_ && !unfinished() : !running()) hand_back(0);
    copies_.take_due(now, effects_.copies);
    effects_.settlements = std::exchange(settlements_, {});
    effects_.emptied = stopping_ && unsettled() == 0;
    awaited_.erase(awaited_.begin(), awaited_.lower_bound(wall - overdue));

    watched_ = std::exchange(active_, false);
    const auto next_held = held_.empty() || !running() ? never : held_.begin()->first;
    const auto stall = stalled_at();
    effects_.next =
        std::min({stall > now ? stall : never, watched_ ? now + busy_tick : never, next_held, copies_.next_send(),
                  enforce_timeout(now), admission_.next_tick(now), batch_overdue_ ? never : batch_due_});
    wants_step_ = false;
    return std::exchange(effects_, {});
}

void Flow::wake_held(Instant now) {
    if (!running()) return;
    while (!held_.empty() && held_.begin()->first <= now)
        resumed_.push_back(std::move(held_.extract(held_.begin()).mapped()));
}

Instant Flow::stalled_at() const {
    if (busy_slots_ < slots_.size()) return never;
    Instant latest{};
    for (const auto& slot : slots_)
        latest = std::max(latest, slot.batch.empty() ? slot.attempt->started : slot.batch_started);
    return after(latest, WindowTuner::slow);
}

driver::Window Flow::wanted_window() const {
    const bool lacks_probe = admission_.wants_probe() && runnable() == 0;
    if (!running() || (admission_.probing() && !lacks_probe)) return {};
    auto window = tuner_.window();
    if (lacks_probe) window.messages = static_cast<std::uint32_t>(unsettled() + 1);
    window.brief = drain_;
    return window;
}

void Flow::resize(Instant now) {
    const auto aside = parked() - std::min(in_batches_, parked());
    now >= stalled_at() ? tuner_.stall(now, aside) : tuner_.retune(now, aside, busy_slots_);
    const auto window = wanted_window();
    if (window == window_) return;
    // The handler has turned slow, and other workers can do better with what we fetched while it was fast.
    if (window.messages < window_.messages && !releases_count_ && !ordered_ && !admission_.probing())
        hand_back(now >= stalled_at() ? 0 : window.messages);
    effects_.window = window_ = window;
}

void Flow::hand_back(std::size_t keep) {
    if (ready_.size() <= keep) return;
    std::size_t seen = 0;
    ready_.erase_if([&](const driver::Incoming& item) {
        if (++seen > keep) settle(item.token, Verb::release);
        return seen > keep;
    });
}

void Flow::hand_back_parked() {
    // Nothing starts from here on, so keys need not be given up. Each key's head goes before its lane.
    for (const auto& [due, copy] : std::exchange(held_, {})) hand_back(copy);
    for (const auto& one : std::exchange(resumed_, {})) hand_back(one);
    for (const auto& one : std::exchange(blocked_, {})) hand_back(one);
    lanes_.erase_if([this](const driver::Incoming& item) {
        settle(item.token, Verb::release);
        return true;
    });
}

void Flow::give_up_waiting() {
    copies_.erase_if([this](const Copy& copy) {
        const bool give_up = grace_over_ || copy.failures > 0;
        if (give_up) settle(copy.token(), Verb::release);
        return give_up;
    });
    if (!grace_over_) return;
    for (const auto& attempt : std::exchange(gathered_, {})) attempt->gathered = false;
    std::erase_if(outlasting_, [this](const auto& attempt) {
        // One that is in a batch stays with its slot, as it would with any handler.
        const bool give_up = attempt->open > 0 && !attempt->gathered;
        if (give_up && attempt->cancel != Cancel::lost) settle(attempt->item().token, Verb::release);
        return give_up;
    });
}

Instant Flow::enforce_timeout(Instant now) {
    auto next = never;
    if (!settings_.timeout) return next;
    for_each_attempt([&](Attempt& attempt) {
        if (attempt.open == attempt.publishing || attempt.overdue) return;
        if (const auto deadline = after(attempt.started, *settings_.timeout); deadline > now) {
            next = std::min(next, deadline);
            return;
        }
        attempt.overdue = true;
        cancel(attempt, Cancel::timeout);
        effects_.notes.emplace_back(
            LogLevel::warning, fmt::format("a handler is past its timeout of {}", format_duration(*settings_.timeout)));
    });
    return next;
}

void Flow::cancel(Attempt& attempt, Cancel why) {
    attempt.cancel = std::max(attempt.cancel.load(), why);
    if (attempt.stop_source) effects_.cancellations.push_back(*attempt.stop_source);
    if (attempt.batch_stop_source) effects_.cancellations.push_back(*attempt.batch_stop_source);
}

void Flow::stop_awaiting(Timestamp due) {
    if (const auto found = awaited_.find(due); found != awaited_.end()) awaited_.erase(found);
}

Instant Flow::deferred_since() const {
    auto since = never;
    for (const auto& attempt : outlasting_) {
        if (attempt->open > 0 && attempt->ever_deferred) since = std::min(since, attempt->started);
    }
    return since;
}

HandleHealth Flow::health() const {
    HandleHealth health{.paused = paused_,
                        .in_flight = unsettled(),
                        .blocked_keys = blocked_.size(),
                        .handled = meter_.handled,
                        .retried = meter_.retried,
                        .dead_lettered = meter_.dead_lettered,
                        .failed = meter_.failed,
                        .slots = settings_.concurrency,
                        .busy_slots = static_cast<int>(busy_slots_),
                        .unavailable = admission_.tripped() || admission_.probing(),
                        .handler_time = meter_.handler_time.histogram(),
                        .message_age = meter_.message_age.histogram()};
    for_each_attempt([&](const Attempt& attempt) {
        health.stuck = health.stuck || (attempt.overdue && attempt.open > attempt.publishing);
    });
    return health;
}

}  // namespace millrace::detail
