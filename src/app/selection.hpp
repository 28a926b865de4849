#pragma once

#include <millrace/options.hpp>

#include <memory>
#include <vector>

#include "app/registry.hpp"
#include "runtime/crew.hpp"

namespace millrace::detail {

using Plans = std::vector<std::shared_ptr<const Plan>>;

/// Those that a worker with these options runs: at least one, or it throws.
Plans select(Plans plans, const Names& handles, Only only);

/// Sets a worker going, on the handles that the options or else the environment choose.
std::unique_ptr<Crew> launch(const Registry& registry, const RunOptions& options);

}  // namespace millrace::detail
