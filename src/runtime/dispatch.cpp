#include "runtime/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/trace.hpp"
#include "core/body.hpp"
#include "core/event_codec.hpp"
#include "core/text.hpp"
#include "runtime/batch.hpp"
#include "runtime/parts.hpp"

namespace millrace {
namespace detail {
namespace {

void read_progress(Attempt& attempt) {
    const auto& record = attempt.item().record;
    attempt.progress = {};
    if (!record.headers.empty()) attempt.progress = marks::progress_of(record);
    attempt.early = false;
    attempt.eventful.store(false, std::memory_order_relaxed);
    Access::set_attempt(attempt.message, attempt.progress.attempt);
}

void run(Attempt& attempt, std::size_t handler) {
    std::optional<Trace> trace;
    if (!attempt.item().record.headers.empty() || !attempt.plan->middleware.empty())
        trace.emplace(attempt.item().record);
    auto context = Access::make<Context>(&attempt, handler);
    try {
        auto outcome = Access::make<Next>(context, std::size_t{0})();
        if (!outcome.is_ok()) add_fault(attempt, {.handler = handler, .outcome = std::move(outcome)});
    } catch (...) {
        add_fault(attempt, fault_thrown(handler, &attempt));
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

Outcome call_bare(Context& context, Erased* result) {
    auto& attempt = Access::attempt(context);
    const auto& callable = attempt.plan->handlers[Access::handler(context)].callable;
    if (callable.call_batch) {
        if (attempt.alone) run_batch(Attempts{attempt.shared_from_this()});
        attempt.gathered = !attempt.alone;
        return Outcome::ok();
    }
    attempt.deferred = false;
    auto outcome = callable.call(context, result);
    if (attempt.saw_stop_token && attempt.cancel != Cancel::none && !callable.returns_outcome && !attempt.deferred) {
        return cut_short(*attempt.plan, attempt.cancel);
    }
    return outcome;
}

Fault fault_thrown(std::size_t handler, const Attempt* attempt) {
    try {
        throw;
    } catch (const Undecodable& error) {
        // The handler may have been decoding some other message.
        const bool own = attempt != nullptr && error.owner == &attempt->item();
        return {handler,
                own ? Outcome::reject(fmt::format("cannot decode the body: {}", error.what()))
                    : Outcome::error(error.what()),
                std::current_exception(), own};
    } catch (...) {
        return {handler, Outcome::error(describe(std::current_exception())), std::current_exception()};
    }
}

Outcome cut_short(const Plan& plan, Cancel why) {
    return Outcome::error(why == Cancel::timeout ? "timed out after " + format_duration(plan.settings.timeout.value())
                                                 : "cancelled");
}

void call_finals(Attempt& attempt, std::span<const Fault> faults) {
    for (auto last = attempt.finals.rbegin(); last != attempt.finals.rend(); ++last) {
        const auto fault = std::ranges::find(faults, last->first, &Fault::handler);
        try {
            last->second(fault == faults.end() ? Outcome::ok() : fault->outcome);
        } catch (...) {
            const auto text = "a finally callback threw: " + describe(std::current_exception());
            attempt.plan->log->write_one_of(text, LogLevel::error, attempt.plan->name,
                                            [&] { return std::string{text}; });
        }
    }
    attempt.finals.clear();
}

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
    // Where it has simply succeeded, they need not wait for a verdict.
    if (!attempt.finals.empty() && !attempt.eventful && !attempt.gathered) call_finals(attempt, {});
}

}  // namespace detail

Outcome Next::operator()() const {
    const auto& middleware = detail::Access::attempt(*context_).plan->middleware;
    if (depth_ == middleware.size()) return detail::call_bare(*context_);
    return middleware[depth_](*context_, Next{*context_, depth_ + 1});
}

}  // namespace millrace
