#include <millrace/test.hpp>

#include <algorithm>
#include <limits>

#include "client/delivery.hpp"
#include "client/request.hpp"
#include "core/access.hpp"
#include "harness/sandbox.hpp"
#include "harness/soloist.hpp"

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

class Harness::State {
public:
    /// When something will next happen.
    struct Next {
        Instant work = never, tick = never;

        Instant any() const { return std::min(work, tick); }
    };

    State(App& app, const std::shared_ptr<detail::Dice>& dice) : sandbox(Access::registry(app), dice) {
        worker = std::make_unique<detail::Soloist>(sandbox);
        for (const auto& plan : sandbox.registry().plans()) {
            const auto& route = *plan->route;
            if (route.kind == detail::HandleKind::topic) route.connection->destination(tap_of(route)).prepare();
        }
    }

    /// Works until nothing more can happen at this time.
    Next settle(int& rounds) {
        auto* saboteur = sandbox.saboteur();
        while (true) {
            if (++rounds > max_rounds) {
                throw Error{ErrorCode::timeout,
                            "the app never comes to rest: a handler keeps releasing, retrying or "
                            "publishing; use advance() to run it for a set time"};
            }
            if (sandbox.crashed()) restart();
            auto& supervisor = worker->supervisor();
            const auto next_delayed = sandbox.tick();
            const auto next_step = supervisor.step(sandbox.now());
            const auto next_tick = supervisor.step_schedules(sandbox.now());
            const bool delivered = saboteur != nullptr && saboteur->deliver();
            const bool worked = worker->work(saboteur != nullptr ? 1 : tasks_at_a_time);
            const bool rung = supervisor.alarm().wait_until({});
            if (delivered || worked || rung || sandbox.crashed()) continue;
            return {std::min({next_delayed, next_step, sandbox.tick()}), next_tick};
        }
    }

    /// Moves the clock on to `end`, or until it is `done`.
    void advance(Instant end, const std::function<bool()>& done) {
        while (true) {
            int rounds = 0;
            const auto next = settle(rounds);
            if (sandbox.now() >= end || done()) return;
            sandbox.move_clock_to(std::min(next.any(), end));
        }
    }

    detail::Sandbox sandbox;
    std::unique_ptr<detail::Soloist> worker;

private:
    static constexpr std::size_t tasks_at_a_time = 64;

    void restart() {
        worker.reset();
        sandbox.saboteur()->revive();
        worker = std::make_unique<detail::Soloist>(sandbox);
    }
};

Harness::Harness(App& app) : state_(std::make_unique<State>(app, nullptr)) {}
Harness::Harness(App& app, const Simulation& simulation) : state_(std::make_unique<State>(app, simulation.dice_)) {}
Harness::~Harness() = default;

void Harness::run() { advance({}); }

void Harness::advance(Duration time) {
    state_->advance(after(state_->sandbox.now(), time), [] { return false; });
}

void Harness::drain() {
    int rounds = 0;
    for (auto next = state_->settle(rounds); next.work != never; next = state_->settle(rounds)) {
        state_->sandbox.move_clock_to(next.any());
    }
}

Message Harness::send_request(std::string_view name, detail::Body&& body, Duration timeout,
                              const PublishOptions& options) {
    const auto route = state_->sandbox.registry().find(name)->route();
    const detail::Request request{*route, body, timeout, options};
    state_->advance(after(state_->sandbox.now(), timeout), [&] { return request.answered(); });
    return request.reply_now();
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

Health Harness::health() const { return state_->worker->supervisor().health(); }

Handle Harness::handle(std::string_view name) const {
    return Access::make<Queue>(state_->sandbox.registry().find(name));
}

}  // namespace millrace::test
