#pragma once

// Each of these adds its subcommands to the program, from a file of its own. seek.cpp is the shortest example.

#include "command.hpp"

namespace millrace::cli {

void add_check(Command program);
void add_console(Command program);
void add_dead(Command program);
void add_move(Command program);
void add_publish(Command program);
void add_receive_and_peek(Command program);
void add_seek(Command program);
void add_stats(Command program);
void add_worker(Command program);

inline void add_dead_letter_flag(Command command, Target& target) {
    command.text("--dead-letter QUEUE", target.dead_letter, "Where the letters are (NAME.dead, or NAME.G.dead)")
        .filled();
}

}  // namespace millrace::cli
