#include <millrace/console.hpp>

#include <thread>

#include "commands.hpp"
#include "interruption.hpp"
#include "output.hpp"

namespace millrace::cli {
namespace {

struct Watch {
    std::vector<std::string> names;
    ConsoleOptions options;

    void run(const Target& target) const;
};

void Watch::run(const Target& target) const {
    std::vector<Handle> handles;
    for (const auto& name : names) {
        // A mistyped name or password is better heard of here than in the page.
        handles.emplace_back(target.for_reading(name)).stats();
    }
    note_interruptions();
    const Console console{handles, options};
    print(console.url() + '\n');
    say("millrace: open that address, and keep it secret; Ctrl-C ends the console");
    while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
    say("millrace: stopping, once the broker has answered; a second Ctrl-C does not wait");
}

}  // namespace

void add_console(Command program) {
    auto command = program.subcommand("console", "Serve a web page of charts and dead letters",
                                      "millrace console orders invoices");
    auto& watch = command.state<Watch>();
    command.texts("NAME", watch.names, "Queues or topics").required();
    auto& target = command.target();
    add_dead_letter_flag(command, target);
    command.text("--listen HOST:PORT", watch.options.listen, "Or a port on loopback (any that is free)").filled();
    command.flag("--force", watch.options.force, "Look even where that counts toward a delivery limit");
    command.run([&watch, &target] { watch.run(target); });
}

}  // namespace millrace::cli
