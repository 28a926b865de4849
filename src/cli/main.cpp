#include <csignal>
#include <ios>

#include "commands.hpp"

int main(int argc, char** argv) {
    using namespace millrace::cli;
    // A closed pipe must be an error that we see, so that what was not printed is not acked.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    std::ios::sync_with_stdio(false);
    return run_program(argc, argv, [](Command program) {
        add_publish(program);
        add_receive_and_peek(program);
        add_worker(program);
        add_stats(program);
        add_dead(program);
        add_move(program);
        add_seek(program);
        add_check(program);
        add_console(program);
    });
}
