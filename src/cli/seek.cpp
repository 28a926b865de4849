#include <fmt/core.h>

#include "commands.hpp"
#include "moment.hpp"
#include "output.hpp"

namespace millrace::cli {

void add_seek(Command program) {
    auto command = program.subcommand("seek", "Move a Kafka group to a time, while its workers are stopped",
                                      "millrace seek users --topic --group audit --to 2h");
    auto& name = command.state<std::string>();
    auto& time = command.state<Timestamp>();
    command.text("NAME", name, "The queue or topic").required();
    command
        .value(
            "--to TIME", [&time](const auto& text) { time = parse_moment(text).first; },
            "RFC 3339, a date, 2h for two hours ago, or now")
        .required();
    command.run([&name, &time, &target = command.target()] {
        target.for_reading(name).seek(time);
        print(
            fmt::format("group \"{}\" goes on from {}\n", target.topic ? target.group : name, format_timestamp(time)));
    });
}

}  // namespace millrace::cli
