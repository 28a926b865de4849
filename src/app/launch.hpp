#pragma once

#include <millrace/options.hpp>

#include <memory>

#include "app/registry.hpp"
#include "runtime/crew.hpp"

namespace millrace::detail {

/// Sets a worker going, on the handles that the options or else the environment choose.
std::unique_ptr<Crew> launch(const Registry& registry, const RunOptions& options);

}  // namespace millrace::detail
