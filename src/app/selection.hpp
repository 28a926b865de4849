#pragma once

#include <millrace/options.hpp>

#include <memory>
#include <vector>

#include "runtime/plan.hpp"

namespace millrace::detail {

using Plans = std::vector<std::shared_ptr<const Plan>>;

/// What MILLRACE_HANDLES lists.
Names handles_in_environment();

/// Those that a worker with these options runs: at least one, or it throws.
Plans select(Plans plans, const Names& handles, Only only);

}  // namespace millrace::detail
