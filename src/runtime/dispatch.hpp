#pragma once

#include "runtime/attempt.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// Runs the handlers that are due to see the attempt's message, and notes their faults. Call it under no lock.
void dispatch(Attempt& attempt, const Clock& clock);

/// In place of `dispatch`: runs no handler, and gives the attempt this outcome.
void skip_handlers(Attempt& attempt, Outcome outcome);

/// Whether the handler takes messages of this kind.
bool wants(const Handler& handler, const Message& message);

/// Whether it succeeded on an earlier attempt.
bool is_done(const Handler& handler, const marks::Progress& progress);

}  // namespace millrace::detail
