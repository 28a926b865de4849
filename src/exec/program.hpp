#pragma once

#include <millrace/text.hpp>

namespace millrace::child {

/// Throws an `invalid_argument` Error if it is plain, without running it, that the command cannot be run.
void check_program(const Names& command);

}  // namespace millrace::child
