#include "runtime/flow.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// Slots send the acks that have gathered this often.
constexpr auto flush_interval = 1ms;

/// A busy handle is stepped this often, which bounds the wait of an ack that is caught behind a slow handler.
constexpr auto tick = 10ms;

/// A draining worker waits this long past due for a retry, which another worker may have taken.
constexpr auto overdue = 2s;

Duration wait_before_resending(int failures) { return std::min<Duration>(250ms * (1 << std::min(failures, 7)), 30s); }

}  // namespace

Flow::Flow(const Settings& settings, bool drain, MakeAttempt make_attempt)
    : settings_(settings), drain_(drain), make_attempt_(std::move(make_attempt)), slots_(settings.concurrency) {}

template <class Visit>
void Flow::for_each_attempt(Visit visit) const {
    for (const auto& slot : slots_) {
        if (slot.busy) visit(*slot.attempt);
    }
    for (const auto& attempt : outlasting_) visit(*attempt);
}

void Flow::open(const driver::Capabilities& capabilities) {
    tuner_ = {settings_.concurrency, settings_.prefetch, capabilities};
    releases_count_ = capabilities.limits_deliveries;
    opened_ = wants_step_ = true;
}

void Flow::begin() { begun_ = wants_step_ = true; }

void Flow::pause(bool paused) {
    paused_ = paused;
    wants_step_ = true;
}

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
    unjudged_.clear();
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
    const auto is_lost = [&](driver::Token token) { return first <= token && token <= last; };
    ready_.erase_if([&](const auto& item) { return is_lost(item.token); });
    std::erase_if(held_, [&](const auto& entry) { return is_lost(entry.second.items.front().token); });
    copies_.erase_if([&](const Copy& copy) { return is_lost(copy.token()); });
    std::erase_if(settlements_, [&](const auto& settlement) { return is_lost(settlement.token); });
    for_each_attempt([&](Attempt& attempt) {
        if (is_lost(attempt.token())) cancel(attempt, Cancel::lost);
    });
    wants_step_ = true;
}

void Flow::copied(std::uint64_t ticket, const Error* error, Instant now) {
    auto copy = copies_.answered(ticket);
    if (!copy) return;
    wants_step_ = true;
    if (error == nullptr) {
        dead_lettered_ += copy->dead ? 1 : 0;
        settle(copy->token(), Verb::ack);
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
    if (!has_task()) return {};
    active_ = true;
    if (!std::exchange(watched_, true)) wants_step_ = true;
    if (!unjudged_.empty()) {
        Task task{.judge = std::move(unjudged_.front())};
        unjudged_.pop_front();
        return task;
    }
    auto& [attempt, busy] = slots_[slot];
    if (!attempt) attempt = make_attempt_();
    auto one = ready_.pop_front();
    Access::show(attempt->message, one.items.data(), std::move(one.storage));
    attempt->slot = slot;
    attempt->started = now;
    attempt->open = 1;
    busy = true;
    ++busy_slots_;
    return {.run = attempt.get()};
}

void Flow::returned(int slot, Instant now) {
    auto& [attempt, busy] = slots_[slot];
    busy = false;
    --busy_slots_;
    active_ = true;
    if (!std::exchange(watched_, true) || stopping_) wants_step_ = true;
    if (!attempt->early) {
        tuner_.handled(now - attempt->started);
        if (attempt->progress.due) stop_awaiting(*attempt->progress.due);
    }
    const bool plain = attempt->open == 1 && attempt->faults.empty() && !attempt->early && !attempt->stop_source &&
                       attempt->cancel == Cancel::none && !attempt->saw_stopping;
    if (plain) {
        succeed(*attempt);
        Access::show(attempt->message, nullptr, {});
        return;
    }
    const auto outlasting = std::exchange(attempt, {});
    outlasting_.insert(outlasting);
    close_part(outlasting);
}

void Flow::close_part(const std::shared_ptr<Attempt>& attempt) {
    if (--attempt->open > 0) return;
    const auto found = outlasting_.find(attempt);
    if (found == outlasting_.end()) return;  // It was handed back when the grace period ended.
    if (attempt->cancel != Cancel::lost && (attempt->early || !attempt->faults.empty())) {
        unjudged_.push_back(attempt);
        return;
    }
    // Success needs no slot, and must not wait behind a slow handler for one.
    succeed(*attempt);
    outlasting_.erase(found);
    if (busy_slots_ == 0 || !watched_ || stopping_) wants_step_ = true;
}

void Flow::succeed(const Attempt& attempt) {
    if (attempt.cancel == Cancel::lost) return;
    ++handled_;
    settle(attempt.token(), Verb::ack);
}

void Flow::conclude(const std::shared_ptr<Attempt>& attempt, Fate fate, Instant now) {
    if (outlasting_.erase(attempt) == 0) return;
    wants_step_ = true;
    if (fate.kind == Fate::Kind::stop) effects_.failed = stopping_ = true;
    if (attempt->cancel == Cancel::lost) return;
    const bool retry = fate.kind == Fate::Kind::hold || fate.kind == Fate::Kind::resend;
    retried_ += retry && !attempt->early ? 1 : 0;
    switch (fate.kind) {
        case Fate::Kind::ack: succeed(*attempt); break;
        case Fate::Kind::release:
        case Fate::Kind::stop: settle(attempt->token(), Verb::release); break;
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
    const bool out_of_work = busy_slots_ == 0 || (ready_.empty() && busy_slots_ < slots_.size());
    if (!out_of_work && settlements_.size() * 2 < window_.messages && now - last_flush_ < flush_interval) return;
    settlements_.swap(empty);
    last_flush_ = now;
}

Flow::Effects Flow::step(Instant now, Timestamp wall) {
    if (finished_) return {};
    wake_held(now);
    if (opened_) resize(now);
    if (!running()) hand_back(0);
    if (stopping_) hand_back_parked();
    copies_.take_due(now, effects_.copies);
    effects_.settlements = std::exchange(settlements_, {});
    effects_.emptied = stopping_ && unsettled() == 0;
    awaited_.erase(awaited_.begin(), awaited_.lower_bound(wall - overdue));

    watched_ = std::exchange(active_, false);
    const auto next_held = held_.empty() || !running() ? never : held_.begin()->first;
    effects_.next = std::min({watched_ ? now + tick : never, next_held, copies_.next_send(), enforce_timeout(now)});
    wants_step_ = false;
    return std::exchange(effects_, {});
}

void Flow::wake_held(Instant now) {
    if (!running()) return;
    // They have waited longest, so they go ahead of what is ready, and in their own order.
    for (auto due = held_.upper_bound(now); due != held_.begin();) {
        ready_.push_front(std::move((--due)->second));
        due = held_.erase(due);
    }
}

void Flow::resize(Instant now) {
    tuner_.retune(now, parked());
    auto window = running() ? tuner_.window() : driver::Window{};
    window.brief = drain_ && running();
    if (window == window_) return;
    // The handler has turned slow, and other workers can do better with what we fetched while it was fast.
    if (window.messages < window_.messages && !releases_count_) hand_back(window.messages);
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
    for (const auto& [due, copy] : held_) settle(copy.items.front().token, Verb::release);
    held_.clear();
    copies_.erase_if([this](const Copy& copy) {
        const bool give_up = grace_over_ || copy.failures > 0;
        if (give_up) settle(copy.token(), Verb::release);
        return give_up;
    });
    if (!grace_over_) return;
    std::erase_if(outlasting_, [this](const auto& attempt) {
        if (attempt->open > 0 && attempt->cancel != Cancel::lost) settle(attempt->token(), Verb::release);
        return attempt->open > 0;
    });
}

Instant Flow::enforce_timeout(Instant now) {
    auto next = never;
    if (!settings_.timeout) return next;
    for_each_attempt([&](Attempt& attempt) {
        if (attempt.open == 0 || attempt.cancel != Cancel::none) return;
        if (const auto deadline = after(attempt.started, *settings_.timeout); deadline > now) {
            next = std::min(next, deadline);
            return;
        }
        cancel(attempt, Cancel::timeout);
        effects_.notes.emplace_back(
            LogLevel::warning, fmt::format("a handler is past its timeout of {}", format_duration(*settings_.timeout)));
    });
    return next;
}

void Flow::cancel(Attempt& attempt, Cancel why) {
    attempt.cancel = std::max(attempt.cancel.load(), why);
    if (attempt.stop_source) effects_.cancellations.push_back(*attempt.stop_source);
}

void Flow::stop_awaiting(Timestamp due) {
    if (const auto found = awaited_.find(due); found != awaited_.end()) awaited_.erase(found);
}

HandleHealth Flow::health() const {
    HandleHealth health{.paused = paused_,
                        .in_flight = unsettled(),
                        .handled = handled_,
                        .retried = retried_,
                        .dead_lettered = dead_lettered_};
    for_each_attempt([&](const Attempt& attempt) { health.stuck = health.stuck || attempt.cancel == Cancel::timeout; });
    return health;
}

}  // namespace millrace::detail
