#pragma once

#include <memory>
#include <span>

#include "runtime/attempt.hpp"

namespace millrace::detail {

/// Runs the batch handler of the attempts' handle, and notes each member's fault. Call it under no lock.
void run_batch(std::span<const std::shared_ptr<Attempt>> attempts);

}  // namespace millrace::detail
