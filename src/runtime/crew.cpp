#include "runtime/crew.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

/// Schedules go by the wall clock, which may be set while we sleep.
constexpr auto longest_scheduled_sleep = 30s;

void open_with_patience(const std::stop_token& stopping, const std::function<bool()>& open) {
    std::mutex mutex;
    std::condition_variable_any interrupted;
    for (Duration pause = 100ms; !stopping.stop_requested() && !open(); pause = std::min<Duration>(2 * pause, 2s)) {
        std::unique_lock lock{mutex};
        interrupted.wait_for(lock, stopping, pause, [] { return false; });
    }
}

}  // namespace

Crew::Crew(const std::vector<std::shared_ptr<const Plan>>& plans, const RunOptions& options,
           FinishPublishing finish_publishing)
    : supervisor_(plans, options), finish_publishing_(std::move(finish_publishing)) {
    try {
        for (const auto& subscription : supervisor_.subscriptions()) {
            const int concurrency = subscription->plan().settings.concurrency;
            auto& at_work = slots_at_work_.emplace_back(concurrency);
            slots_alive_ += concurrency;
            for (int slot = 0; slot < concurrency; ++slot) {
                slots_.emplace_back(&Crew::serve, this, std::ref(*subscription), slot, std::ref(at_work));
            }
        }
        for (const auto& timetable : supervisor_.timetables()) {
            ++slots_alive_;
            slots_.emplace_back(&Crew::open, this, std::ref(*timetable));
        }
        supervising_ = std::thread{&Crew::supervise, this};
    } catch (const std::system_error& error) {
        stop();
        supervisor_.step(clock_.now());
        for (auto& thread : slots_) thread.join();
        throw Error{ErrorCode::full, fmt::format("cannot start a thread: {}; lower the concurrency", error.what())};
    }
}

Crew::~Crew() {
    stop();
    supervising_.join();
}

void Crew::serve(Subscription& subscription, int slot, std::atomic<int>& slots_at_work) {
    const auto& plan = subscription.plan();
    auto hook = plan.thread_hooks.begin();
    while (hook != plan.thread_hooks.end() && call_hook(plan, hook->init, slot, "init")) ++hook;
    if (hook == plan.thread_hooks.end()) {
        if (slot == 0) open_with_patience(supervisor_.stop_token(), [&] { return subscription.open(); });
        while (subscription.station().wait_for_task()) subscription.work(slot);
    }
    if (--slots_at_work == 0) {
        subscription.station().wait_until_finished();
        if (!subscription.close(supervisor_.deadline())) supervisor_.fail(clock_.now(), plan.name, std::nullopt);
    }
    while (hook != plan.thread_hooks.begin()) call_hook(plan, (--hook)->fini, slot, "fini");
    --slots_alive_;
    supervisor_.alarm().ring();
}

void Crew::open(Timetable& timetable) {
    open_with_patience(supervisor_.stop_token(), [&, first = true]() mutable {
        return supervisor_.open(timetable, std::exchange(first, false));
    });
    --slots_alive_;
    supervisor_.alarm().ring();
}

bool Crew::call_hook(const Plan& plan, const std::function<void(int)>& hook, int slot, std::string_view which) {
    try {
        if (hook) hook(slot);
        return true;
    } catch (...) {
        supervisor_.fail(clock_.now(), plan.name,
                         Error{ErrorCode::handler_failed, fmt::format("the thread hook's {} threw: {}", which,
                                                                      describe(std::current_exception()))});
        return false;
    }
}

void Crew::supervise() {
    bool begun = false;
    while (true) {
        auto next = supervisor_.step(clock_.now());
        if (slots_alive_ == 0 && supervisor_.stop_token().stop_requested()) break;
        if (const auto tick = supervisor_.step_schedules(clock_.now()); tick != never) {
            next = std::min({next, tick, deadline_in(longest_scheduled_sleep)});
        }
        if (supervisor_.begun() && !std::exchange(begun, true)) announce();
        supervisor_.alarm().wait_until(std::min(next, supervisor_.step_log(clock_.now())));
    }
    for (auto& thread : slots_) thread.join();
    supervisor_.log().summarise(never);
    try {
        finish_publishing_(supervisor_.deadline());
    } catch (const Error& error) {
        supervisor_.fail(clock_.now(), "", error);
    }
    ended_ = true;
    announce();
}

void Crew::announce() {
    const std::scoped_lock lock{mutex_};
    changed_.notify_all();
}

void Crew::wait_for_start() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return supervisor_.begun() || ended_; });
    if (const auto error = supervisor_.error(); error && !supervisor_.begun()) throw Error{*error};
}

std::optional<int> Crew::wait(Duration time) {
    std::unique_lock lock{mutex_};
    changed_.wait_until(lock, std::min(deadline_in(time), supervisor_.deadline()), [this] { return ended(); });
    if (ended_) return supervisor_.exit_code();
    if (clock_.now() >= supervisor_.deadline()) return std::max(supervisor_.exit_code(), exit_failed);
    return std::nullopt;
}

}  // namespace millrace::detail
