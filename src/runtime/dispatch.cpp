#include "runtime/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/body.hpp"
#include "core/event_codec.hpp"
#include "core/text.hpp"
#include "runtime/station.hpp"

namespace millrace {
namespace detail {
namespace {

void add_fault(Attempt& attempt, Fault fault) {
    attempt.station->change([&](Flow&) { attempt.faults.push_back(std::move(fault)); });
}

void read_progress(Attempt& attempt) {
    attempt.progress = marks::progress_of(attempt.item().record);
    attempt.early = false;
    Access::set_attempt(attempt.message, attempt.progress.attempt);
}

Outcome call(Context& context) {
    auto& attempt = Access::attempt(context);
    const auto& callable = attempt.plan->handlers[Access::handler(context)].callable;
    attempt.deferred = false;
    auto outcome = callable.call(context, nullptr);
    // A handler that returns nothing, having watched its token fire, may well have stopped short.
    if (attempt.saw_stop_token && attempt.cancel != Cancel::none && !callable.returns_outcome && !attempt.deferred) {
        return Outcome::error(attempt.cancel == Cancel::timeout
                                  ? "timed out after " + format_duration(*attempt.plan->settings.timeout)
                                  : "cancelled");
    }
    return outcome;
}

void run(Attempt& attempt, std::size_t handler) {
    auto context = Access::make<Context>(&attempt, handler);
    try {
        auto outcome = Access::make<Next>(context, std::size_t{0})();
        if (!outcome.is_ok()) add_fault(attempt, {.handler = handler, .outcome = std::move(outcome)});
    } catch (const Undecodable& error) {
        // The handler may have been decoding some other message.
        const bool own = error.owner == &attempt.item();
        add_fault(attempt, {handler,
                            own ? Outcome::reject(fmt::format("cannot decode the body: {}", error.what()))
                                : Outcome::error(error.what()),
                            std::current_exception(), own});
    } catch (...) {
        add_fault(attempt, {handler, Outcome::error(describe(std::current_exception())), std::current_exception()});
    }
}

void note_unwanted(Attempt& attempt) {
    const auto& event = Access::event(attempt.message);
    if (event.name.empty()) {
        add_fault(attempt, {.outcome = Outcome::reject("malformed event: " + event.fault), .undecodable = true});
    } else if (attempt.plan->settings.unmatched == Unmatched::dead_letter) {
        add_fault(attempt, {.outcome = Outcome::reject("no handler wants event " + quote(clip(event.name, 200)))});
    }
}

}  // namespace

bool wants(const Handler& handler, const Message& message) {
    return handler.event.empty() || handler.event == message.event();
}

bool is_done(const Handler& handler, const marks::Progress& progress) {
    if (!handler.named || progress.done.empty()) return false;
    const auto done = split(progress.done, ',');
    return std::ranges::find(done, handler.name) != done.end();
}

void skip_handlers(Attempt& attempt, Outcome outcome) {
    read_progress(attempt);
    add_fault(attempt, {.outcome = std::move(outcome)});
}

void dispatch(Attempt& attempt, const Clock& clock) {
    read_progress(attempt);
    attempt.early = attempt.progress.due && *attempt.progress.due > clock.wall();
    if (attempt.early) return;

    bool wanted = false;
    const auto& handlers = attempt.plan->handlers;
    for (std::size_t i = 0; i < handlers.size(); ++i) {
        if (!wants(handlers[i], attempt.message)) continue;
        wanted = true;
        if (!is_done(handlers[i], attempt.progress)) run(attempt, i);
    }
    if (!wanted) note_unwanted(attempt);
}

}  // namespace detail

Outcome Next::operator()() const {
    const auto& middleware = detail::Access::attempt(*context_).plan->middleware;
    if (depth_ == middleware.size()) return detail::call(*context_);
    return middleware[depth_](*context_, Next{*context_, depth_ + 1});
}

}  // namespace millrace
