#include "runtime/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto drain_tick = 10ms;

/// A step never waits for a broker, so one that takes this long is stuck, as in a logger that blocks.
constexpr Duration longest_step = 10s;

/// Handlers that finish just in time leave this long to tell the broker.
constexpr Duration time_to_close = 500ms;

}  // namespace

Supervisor::Supervisor(const std::vector<std::shared_ptr<const Plan>>& plans, const RunOptions& options)
    : grace_(std::clamp<Duration>(options.grace, 0s, std::chrono::years{100})), log_(plans.front()->log) {
    terms_.drain = options.drain;
    if (options.max_jobs) terms_.attempts_left = std::make_shared<std::atomic<std::uint64_t>>(*options.max_jobs);
    for (const auto& plan : plans) {
        if (!plan->handlers.empty()) subscriptions_.push_back(std::make_unique<Subscription>(plan, terms_));
        if (!plan->schedules.empty() && !options.drain) {
            timetables_.push_back(std::make_unique<Timetable>(plan, terms_.alarm));
        }
    }
    if (options.drain) drain_.emplace();
}

bool Supervisor::open(Timetable& timetable, bool first_try) {
    const auto& plan = timetable.plan();
    bool settled = true;
    try {
        timetable.open(deadline_in(open_timeout));
    } catch (const Error& error) {
        settled = !error.retryable();
        if (settled) {
            fail(plan.route->connection->clock().now(), plan.name, error);
        } else if (first_try) {
            log().write(LogLevel::warning, plan.name, fmt::format("cannot schedule: {}; trying again", error.what()));
        }
    }
    if (first_try) ++timetables_tried_;
    alarm().ring();
    return settled;
}

Instant Supervisor::step(Instant now) {
    stepping_since_ = Clock{}.now();
    const auto next = step_all(now);
    stepping_since_ = never;
    return next;
}

Instant Supervisor::step_schedules(Instant now) {
    auto next = never;
    if (!begun_ || stopping()) return next;
    for (const auto& timetable : timetables_) next = std::min(next, timetable->step(now));
    return next;
}

Instant Supervisor::step_log(Instant now) {
    stepping_since_ = now;
    const auto next = log().summarise(now);
    stepping_since_ = never;
    return next;
}

Instant Supervisor::step_all(Instant now) {
    if (stopping() && told_to_stop_.request_stop()) {
        for (const auto& subscription : subscriptions_) subscription->station().stop();
    }
    if (told_to_stop_.stop_requested() && now >= grace_ends_.load() && !std::exchange(grace_over_, true))
        end_grace(now);

    // Asked first, so that the steps below have reported any refusal by the time that we begin.
    const bool all_tried = !begun_ && timetables_tried_ == timetables_.size() &&
                           std::ranges::all_of(subscriptions_, &Subscription::has_tried);
    auto next = grace_over_ ? never : grace_ends_.load();
    for (const auto& subscription : subscriptions_) {
        const auto step = subscription->step(now);
        next = std::min(next, step.next);
        if (step.failed) fail(now, subscription->plan().name, step.fatal);
    }
    if (stopping()) return next;
    if (all_tried) {
        begin(now);
    } else if (begun_ && terms_.attempts_left && *terms_.attempts_left == 0) {
        if (has_done_enough()) stop(now);
        next = std::min(next, now + drain_tick);
    } else if (drain_ && begun_) {
        if (drain_->is_over(subscriptions_, now)) end_drain(now);
        next = std::min(next, now + drain_tick);
    }
    return next;
}

// The last attempts end before the stop begins, so that the grace period does not cut them short.
bool Supervisor::has_done_enough() const {
    bool unfinished = false;
    for (const auto& subscription : subscriptions_) {
        subscription->station().change([&](const Flow& flow) { unfinished = unfinished || flow.unfinished(); });
    }
    return !unfinished && *terms_.attempts_left == 0;
}

void Supervisor::begin(Instant now) {
    std::map<std::pair<const Connection*, std::string>, std::string> readers;
    for (const auto& subscription : subscriptions_) {
        const auto& plan = subscription->plan();
        const auto queue = subscription->identity();
        const auto [first, added] = readers.try_emplace({plan.route->connection.get(), queue}, plan.name);
        if (added || queue.empty()) continue;
        fail(now, "",
             Error{ErrorCode::invalid_argument,
                   fmt::format("handles {} and {} both read {}, so each would miss messages; put their handlers "
                               "on one handle, or give them different groups of a topic",
                               quote(first->second), quote(plan.name), queue)});
        return;
    }
    for (const auto& subscription : subscriptions_) subscription->station().change([](Flow& flow) { flow.begin(); });
    begun_ = true;
}

void Supervisor::end_drain(Instant now) {
    for (const auto& handle : health().handles) {
        if (handle.blocked_keys == 0) continue;
        fail(now, handle.name, Error{ErrorCode::handler_failed, "the drain ends with keys still blocked"});
    }
    stop(now);
}

void Supervisor::end_grace(Instant now) {
    for (const auto& subscription : subscriptions_) {
        subscription->station().change([this](Flow& flow) {
            if (flow.unfinished()) overdue_ = true;
            flow.end_grace();
        });
    }
    if (overdue_) fail(now, "", std::nullopt);
}

Instant Supervisor::deadline() const { return after(grace_ends_, overdue_ ? Duration{} : time_to_close); }

void Supervisor::stop(Instant now) {
    auto running = never;
    if (grace_ends_.compare_exchange_strong(running, now + grace_)) alarm().ring();
}

void Supervisor::fail(Instant now, std::string_view handle, const std::optional<Error>& error) {
    auto clean = exit_clean;
    if (exit_code_.compare_exchange_strong(clean, error ? error->exit_code() : exit_failed) && error) {
        log().write(LogLevel::error, handle, error->what());
        const std::scoped_lock lock{mutex_};
        error_ = error;
    }
    stop(now);
}

void Supervisor::pause(std::string_view handle, bool paused) {
    std::vector<std::string_view> names;
    for (const auto& subscription : subscriptions_) {
        names.emplace_back(subscription->plan().name);
        if (names.back() != handle) continue;
        subscription->station().change([paused](Flow& flow) { flow.pause(paused); });
        return;
    }
    throw Error{ErrorCode::invalid_argument, unknown_choice("handle", handle, names)};
}

std::optional<Error> Supervisor::error() const {
    const std::scoped_lock lock{mutex_};
    return error_;
}

Health Supervisor::health() const {
    const bool stalled = Clock{}.now() > after(stepping_since_, longest_step);
    Health health{.live = exit_code_ == exit_clean && !stalled, .ready = !stopping()};
    for (const auto& subscription : subscriptions_) {
        const auto& handle = health.handles.emplace_back(subscription->health());
        health.live = health.live && !handle.stuck;
        health.ready = health.ready && handle.connected;
    }
    health.ready = health.ready && std::ranges::all_of(timetables_, &Timetable::ready);
    return health;
}

}  // namespace millrace::detail
