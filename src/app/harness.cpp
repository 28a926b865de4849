#include <millrace/test.hpp>

#include <algorithm>
#include <limits>

#include "app/sandbox.hpp"
#include "app/selection.hpp"
#include "client/delivery.hpp"
#include "core/access.hpp"
#include "runtime/supervisor.hpp"

namespace millrace::test {
namespace {

using detail::Access;

/// Past this, handlers that release or retry for ever would hang a test rather than fail it.
constexpr int max_rounds = 100'000;

std::vector<Message> look(const detail::Route& route, const std::string& queue) {
    const detail::Route reader{route.connection,
                               route.kind == detail::HandleKind::job ? route.kind : detail::HandleKind::queue,
                               {.destination = queue, .events = route.options.events}};
    reader.source().prepare();
    return detail::peek(reader, std::numeric_limits<std::size_t>::max(), {}, Peek::safely);
}

/// A group that gets everything, so that a test can see what a topic was sent.
driver::Address tap_of(const detail::Route& topic) {
    return {.kind = driver::Address::Kind::group, .name = topic.target->address().name, .group = "(harness)"};
}

}  // namespace

/// Plays every thread of a worker in turn.
class Harness::State {
public:
    explicit State(App& app)
        : sandbox(Access::registry(app)),
          supervisor(detail::select(sandbox.registry().plans(), {}, Only::all), {.grace = {}}) {
        for (const auto& plan : sandbox.registry().plans()) {
            const auto& route = *plan->route;
            if (route.kind == detail::HandleKind::topic) route.connection->destination(tap_of(route)).prepare();
        }
        for (const auto& subscription : supervisor.subscriptions()) subscription->open();
        supervisor.step(sandbox.now());
        if (const auto error = supervisor.error()) throw Error{*error};
        for_each_thread_hook([](const detail::ThreadHook& hook, int slot) {
            if (hook.init) hook.init(slot);
        });
    }

    State(const State&) = delete;
    State& operator=(const State&) = delete;

    ~State() {
        supervisor.stop(sandbox.now());
        supervisor.step(sandbox.now());
        for_each_thread_hook([](const detail::ThreadHook& hook, int slot) {
            if (hook.fini) hook.fini(slot);
        });
    }

    /// Works until nothing more can happen at this time, and says when something next will.
    Instant settle(int& rounds) {
        while (true) {
            if (++rounds > max_rounds) {
                throw Error{ErrorCode::timeout,
                            "the app never comes to rest: a handler keeps releasing, retrying or "
                            "publishing; use advance() to run it for a set time"};
            }
            const auto next_delayed = sandbox.tick();
            const auto next_step = supervisor.step(sandbox.now());
            bool worked = false;
            for (const auto& subscription : supervisor.subscriptions()) {
                for (int slot = 0; slot < subscription->plan().settings.concurrency; ++slot) {
                    worked = subscription->work(slot, tasks_at_a_time) > 0 || worked;
                }
            }
            const bool rung = supervisor.alarm().wait_until({});
            if (!worked && !rung) return std::min({next_delayed, next_step, sandbox.tick()});
        }
    }

    detail::Sandbox sandbox;
    detail::Supervisor supervisor;

private:
    static constexpr std::size_t tasks_at_a_time = 64;

    template <class Visit>
    void for_each_thread_hook(Visit visit) const {
        for (const auto& subscription : supervisor.subscriptions()) {
            for (int slot = 0; slot < subscription->plan().settings.concurrency; ++slot) {
                for (const auto& hook : subscription->plan().thread_hooks) visit(hook, slot);
            }
        }
    }
};

Harness::Harness(App& app) : state_(std::make_unique<State>(app)) {}
Harness::~Harness() = default;

void Harness::run() { advance({}); }

void Harness::advance(Duration time) {
    const auto end = after(state_->sandbox.now(), time);
    while (true) {
        int rounds = 0;
        const auto next = state_->settle(rounds);
        if (state_->sandbox.now() >= end) return;
        state_->sandbox.move_clock_to(std::min(next, end));
    }
}

void Harness::drain() {
    int rounds = 0;
    for (auto next = state_->settle(rounds); next != never; next = state_->settle(rounds)) {
        state_->sandbox.move_clock_to(next);
    }
}

Duration Harness::elapsed() const { return state_->sandbox.elapsed(); }

std::vector<Message> Harness::messages(std::string_view name) const {
    const auto route = state_->sandbox.registry().find(name)->route();
    const bool is_topic = route->kind == detail::HandleKind::topic;
    return look(*route, is_topic ? tap_of(*route).queue_name() : route->source().address().name);
}

std::vector<Message> Harness::dead_letters(std::string_view name) const {
    const auto route = state_->sandbox.registry().find(name)->route();
    return look(*route, route->dead_letters().address().name);
}

Health Harness::health() const { return state_->supervisor.health(); }

Handle Harness::handle(std::string_view name) const {
    return Access::make<Queue>(state_->sandbox.registry().find(name));
}

}  // namespace millrace::test
