#pragma once

// Each of these adds its subcommands to the program, from a file of its own. stats.cpp is the shortest example.

#include "command.hpp"

namespace millrace::cli {

void add_publish(Command program);
void add_receive_and_peek(Command program);
void add_stats(Command program);

}  // namespace millrace::cli
