#pragma once

#include <millrace/driver.hpp>

#include "runtime/attempt.hpp"
#include "runtime/fate.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// The failure policy. Runs the error hooks and writes the log, so call it on a slot's thread and under no lock.
Fate judge(Attempt& attempt, const driver::Capabilities& capabilities, Timestamp now);

}  // namespace millrace::detail
