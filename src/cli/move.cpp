#include "commands.hpp"
#include "interruption.hpp"
#include "sweeping.hpp"

namespace millrace::cli {
namespace {

struct Move {
    std::string url;
    std::optional<std::string> name;

    int run(const SweepFlags& flags, const Target& target) const {
        const auto from = target.for_reading(flags.name);
        const auto to = Target{url, target.topic, target.group}.for_reading(name.value_or(flags.name));
        const auto result = watched(flags.dry_run ? "found" : "moved", flags.options, [&](const SweepOptions& options) {
            return flags.dry_run ? from.browse([](const Message&) {}, options) : from.move_to(to, options);
        });
        print_result(flags, "moved", "message", result);
        // A signal is how a relay is meant to end.
        if (flags.options.follow) return 0;
        mention_the_rest(from, flags.options, result.seen - (flags.dry_run ? 0 : result.done));
        return interruption_exit_code();
    }
};

}  // namespace

void add_move(Command program) {
    auto command = program.subcommand("move", "Move messages to another queue or broker, with none lost",
                                      "millrace move readings --url sqlite:edge.db --to amqps://hub --follow");
    auto& flags = add_sweep_flags(command);
    auto& move = command.state<Move>();
    command.text("--to URL", move.url, "The broker that gets them").required().filled();
    command.text("--as NAME", move.name, "The queue or topic that gets them (the same name)");
    command.flag("--follow", flags.options.follow, "Go on with what comes later, through any outage, until a signal");
    command.run_for_exit_code([&move, &flags, &target = command.target()] { return move.run(flags, target); });
}

}  // namespace millrace::cli
