#include "runtime/timetable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "client/draft.hpp"
#include "runtime/cron.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// A tick's key outlasts the next tick by this much, for a worker whose clock or link is behind.
constexpr auto key_margin = 24h;

constexpr auto wait_after_failed_tick = 1s;

void check_schedule(const Schedule& schedule, const Route& route, const driver::Capabilities& capabilities) {
    const auto refuse = [&](std::string_view why) {
        throw Error{ErrorCode::unsupported,
                    fmt::format("{} cannot keep keys unique, so {}", route.target->label(), why)};
    };
    if (!capabilities.keeps_unique && schedule.options.missed == Missed::run_once) {
        refuse("it cannot tell whether a tick was missed; use Missed::skip");
    }
    if (!capabilities.keeps_unique && !schedule.options.only_worker) {
        refuse("every worker would fire each tick; run the schedule in one worker, and set .only_worker = true");
    }
    Body body{std::as_bytes(std::span{schedule.body})};
    Draft{route, body, {}}.address();
}

}  // namespace

Timetable::Timetable(std::shared_ptr<const Plan> plan, std::shared_ptr<Alarm> alarm)
    : plan_(std::move(plan)), alarm_(std::move(alarm)), clock_(plan_->route->connection->clock()) {
    const auto now = clock_.wall();
    for (const auto& schedule : plan_->schedules) {
        auto& entry = entries_.emplace_back(Entry{.schedule = &schedule, .next = schedule.cron->first_after(now)});
        if (schedule.options.missed == Missed::run_once) entry.due = schedule.cron->last_by(now);
    }
}

void Timetable::open(Deadline deadline) {
    const auto& capabilities = plan_->route->target->prepare(deadline);
    for (const auto& schedule : plan_->schedules) {
        try {
            check_schedule(schedule, *plan_->route, capabilities);
        } catch (const Error& error) {
            throw error.with_context("schedule " + schedule.text);
        }
        plan_->log->write(LogLevel::info, plan_->name,
                          fmt::format("scheduled {} on {}, next at {}", schedule.text, capabilities.destination,
                                      format_timestamp(schedule.cron->first_after(clock_.wall()))));
    }
    keeps_unique_ = capabilities.keeps_unique;
    opened_ = true;
}

Instant Timetable::step(Instant now) {
    auto next = never;
    if (!opened_) return next;
    const auto wall = clock_.wall();
    for (auto& entry : entries_) {
        take_receipt(entry, now);
        if (wall >= entry.next) {
            const auto& cron = *entry.schedule->cron;
            const auto following = cron.first_after(entry.next);
            entry.due = following > wall ? entry.next : cron.last_by(wall);
            entry.next = following > wall ? following : cron.first_after(wall);
        }
        if (entry.due && !entry.receipt && now >= entry.retry_at) send(entry, *std::exchange(entry.due, {}));
        next = std::min({next, after(now, entry.next - wall), entry.due && !entry.receipt ? entry.retry_at : never});
    }
    return next;
}

void Timetable::take_receipt(Entry& entry, Instant now) {
    if (!entry.receipt || !entry.receipt->came) return;
    const auto receipt = std::exchange(entry.receipt, {});
    failing_ = receipt->error.has_value();
    if (!receipt->error) return;
    const auto text =
        fmt::format("the tick of {} is late: {}; trying again", format_timestamp(entry.sent), receipt->error->what());
    plan_->log->write_one_of(text, LogLevel::warning, plan_->name, [&] { return std::string{text}; });
    entry.due = entry.due.value_or(entry.sent);
    entry.retry_at = now + wait_after_failed_tick;
}

void Timetable::send(Entry& entry, Timestamp tick) const {
    const auto& schedule = *entry.schedule;
    PublishOptions options{.id = schedule.name_of(tick), .content_type = schedule.content_type};
    if (keeps_unique_) {
        options.unique = options.id;
        options.unique_for = entry.next - tick + key_margin;
    }
    Body body{std::as_bytes(std::span{schedule.body})};
    Draft draft{*plan_->route, body, options};
    entry.sent = tick;
    entry.receipt = std::make_shared<Receipt>();
    draft.address().send(draft.take(), Publisher::Room::overdraw, Publisher::Listener::ours,
                         [receipt = entry.receipt, alarm = alarm_](const Error* error) {
                             if (error != nullptr) receipt->error = *error;
                             receipt->came = true;
                             alarm->ring();
                         });
}

}  // namespace millrace::detail
