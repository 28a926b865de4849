#pragma once

#include <millrace/batch.hpp>
#include <millrace/context.hpp>

#include "exec/answer.hpp"

namespace millrace::child {

/// Runs the command on one message. Throws Error if it cannot be started.
Outcome run_once(const Names& command, Context& context);

/// The same on a batch.
Answer run_once(const Names& command, BatchContext& batch);

}  // namespace millrace::child
