#pragma once

#include <span>

#include "runtime/attempt.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// Runs the handlers that are due to see the attempt's message, and notes their faults. Call it under no lock.
void dispatch(Attempt& attempt, const Clock& clock);

/// In place of `dispatch`: runs no handler, and gives the attempt this outcome.
void skip_handlers(Attempt& attempt, Outcome outcome);

/// Calls one handler, with no middleware. What it throws comes through.
Outcome call_bare(Context& context, Erased* result = nullptr);

/// The fault for the exception in flight. It is final only if the message of `attempt` could not be decoded.
Fault fault_thrown(std::size_t handler, const Attempt* attempt);

/// For a handler that returns nothing, having watched its token fire: it may well have stopped short.
Outcome cut_short(const Plan& plan, Cancel why);

/// Tells the attempt's `finally` callbacks of their handlers' faults, of which each has at most one.
void call_finals(Attempt& attempt, std::span<const Fault> faults);

/// Whether the handler takes messages of this kind.
bool wants(const Handler& handler, const Message& message);

/// Whether it succeeded on an earlier attempt.
bool is_done(const Handler& handler, const marks::Progress& progress);

}  // namespace millrace::detail
