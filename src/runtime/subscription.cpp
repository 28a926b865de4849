#include "runtime/subscription.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "runtime/batch.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/fit.hpp"
#include "runtime/verdict.hpp"

namespace millrace::detail {

using namespace std::chrono_literals;

Subscription::Subscription(std::shared_ptr<const Plan> plan, const Terms& terms)
    : plan_(std::move(plan)),
      clock_(plan_->route->connection->clock()),
      station_(std::make_shared<Station>(plan_, terms)),
      member_(*station_),
      outgoing_(plan_->settings.concurrency) {}

Subscription::~Subscription() {
    consumer_.reset();
    station_->change([](Flow& flow) { flow.finish(); });
}

bool Subscription::open() {
    try {
        connect();
        return true;
    } catch (const Error& error) {
        station_->link(&error);
        return !error.retryable();
    }
}

void Subscription::connect() {
    auto& connection = *plan_->route->connection;
    auto& source = plan_->route->source();
    capabilities_ = source.prepare(deadline_in(open_timeout));
    check_fit(*plan_, capabilities_);
    prepare_dead_letters(deadline_in(open_timeout));
    const auto caveat = open_quarantine();
    log(LogLevel::info, describe_fit(*plan_, capabilities_) + caveat);
    auto address = source.address();
    address.ordered = plan_->settings.is_ordered(capabilities_);
    consumer_ = connection.driver().consume(address, connection.declare(), *station_);
    station_->change([this](Flow& flow) { flow.open(capabilities_); });
}

void Subscription::prepare_dead_letters(Deadline deadline) const {
    auto& dead_letters = plan_->route->dead_letters();
    try {
        dead_letters.prepare(deadline);
    } catch (const Error& error) {
        // Where operators manage the queues, they may add this one while we run. Nothing is lost meanwhile.
        if (error.code() != ErrorCode::not_found && error.code() != ErrorCode::denied) {
            throw error.with_context("its dead-letter queue");
        }
        log(LogLevel::warning, fmt::format("messages that fail for good will stay unacked until {} can be used: {}",
                                           dead_letters.label(), error.what()));
    }
}

std::string Subscription::open_quarantine() {
    // What does not outlast the process cannot crash it twice.
    if (!capabilities_.durable || plan_->route->source().address().ephemeral) return "";
    try {
        quarantine_.emplace(plan_->route->connection->redacted_url() + '\n' + capabilities_.destination,
                            std::min<int>(plan_->settings.concurrency * plan_->settings.batch_max, 1 << 16));
        return "";
    } catch (const Error& error) {
        return fmt::format(
            "; a message that crashes the process will not be found until MILLRACE_STATE_DIR names a folder: {}",
            error.what());
    }
}

bool Subscription::opened() const {
    bool opened = false;
    station_->change([&](const Flow& flow) { opened = flow.opened(); });
    return opened;
}

bool Subscription::has_tried() const {
    const auto link = station_->link();
    return link.down || (link.up && opened());
}

std::string Subscription::identity() const { return opened() ? capabilities_.destination : ""; }

std::size_t Subscription::work(int slot, std::size_t limit) {
    // Under a backlog this loop is all that a message costs: one reading of the clock and one turn of the lock.
    auto& settlements = outgoing_[slot];
    Flow::Task task;
    Fate fate;
    for (std::size_t done = 0;; ++done) {
        const auto now = clock_.now();
        station_->change([&](Flow& flow) {
            if (task.run != nullptr) flow.returned(slot, now);
            if (task.judge) flow.conclude(task.judge, std::move(fate), now);
            if (task.batch != nullptr) flow.batch_returned(slot, now);
            task = done < limit ? flow.next(slot, now) : Flow::Task{};
            flow.take_settlements(settlements, now);
        });
        if (!settlements.empty()) {
            consumer_->settle(settlements);
            settlements.clear();
        }
        if (task.run != nullptr) {
            quarantine_ ? quarantine_->dispatch(*task.run, clock_) : dispatch(*task.run, clock_);
        } else if (task.judge) {
            fate = judge(*task.judge, capabilities_, clock_.wall());
        } else if (task.batch != nullptr) {
            run_batch(*task.batch);
        } else {
            return done;
        }
    }
}

Subscription::Step Subscription::step(Instant now) {
    Flow::Effects effects;
    station_->change([&](Flow& flow) { effects = flow.step(now, clock_.wall()); });
    if (effects.window) consumer_->window(*effects.window);
    if (!effects.settlements.empty()) consumer_->settle(effects.settlements);
    for (const auto& copy : effects.copies) send(copy, now);
    for (auto& source : effects.cancellations) source.request_stop();
    for (const auto& note : effects.notes) {
        plan_->log->write_one_of(note.second, note.first, plan_->name, [&] { return note.second; });
    }
    if (effects.emptied) station_->change([](Flow& flow) { flow.finish(); });

    Step step{.next = effects.next, .failed = effects.failed};
    for (const auto& down : station_->take_link_changes()) {
        if (!down) {
            log(LogLevel::info, "connected");
            continue;
        }
        auto error = down->with_context("cannot read " + plan_->route->source().label());
        if (error.retryable()) {
            log(LogLevel::warning, fmt::format("{}; trying again", error.what()));
        } else {
            step = {.failed = true, .fatal = std::move(error)};
        }
    }
    return step;
}

void Subscription::send(const Copy& copy, Instant now) {
    auto& to = copy.dead ? plan_->route->dead_letters() : plan_->route->source();
    const auto delay = copy.dead ? 0s : std::clamp<Duration>(copy.due - now, 0s, capabilities_.max_delay);
    to.publisher().send({.record = copy.batch.items.front().record, .delay = delay, .replaces = true},
                        Publisher::Room::overdraw, Publisher::Listener::ours,
                        [station = station_, ticket = copy.ticket, &clock = clock_](const Error* error) {
                            station->change([&](Flow& flow) { flow.copied(ticket, error, clock.now()); });
                        });
}

bool Subscription::close(Deadline deadline) {
    quarantine_.reset();
    if (!consumer_ || consumer_->close(deadline)) return true;
    log(LogLevel::error, "the broker did not confirm the last acks, so those messages may come again");
    return false;
}

HandleHealth Subscription::health() const {
    HandleHealth health;
    bool finished = false;
    station_->change([&](const Flow& flow) {
        health = flow.health();
        finished = flow.finished();
    });
    health.name = plan_->name;
    const auto link = station_->link();
    health.connected = link.up && !finished;
    health.reconnects = std::max<std::uint64_t>(link.connects, 1) - 1;
    return health;
}

}  // namespace millrace::detail
