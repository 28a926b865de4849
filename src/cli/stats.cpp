#include <millrace/json.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "table.hpp"

namespace millrace::cli {
namespace {

std::string cell(std::optional<std::uint64_t> number) { return number ? std::to_string(*number) : "-"; }

struct Count {
    std::vector<std::string> names;
    bool json = false;

    void run(const Target& target) const;
};

void Count::run(const Target& target) const {
    Table table{{"name"}, {"ready", true}, {"in_flight", true}, {"delayed", true}, {"dead", true}};
    for (const auto& name : names) {
        const auto stats = target.for_reading(name).stats();
        if (json) {
            auto object = Json::object({{"name", name}});
            if (target.topic) object["group"] = target.group;
            object["ready"] = stats.ready;
            object["in_flight"] = stats.in_flight;
            object["delayed"] = stats.delayed;
            object["dead"] = stats.dead;
            print(object.dump() + '\n');
        } else {
            table.add({name, cell(stats.ready), cell(stats.in_flight), cell(stats.delayed), cell(stats.dead)});
        }
    }
    table.flush();
}

}  // namespace

void add_stats(Command program) {
    auto command = program.subcommand("stats", "Count ready, in-flight, delayed and dead messages",
                                      "millrace stats orders invoices");
    auto& count = command.state<Count>();
    command.texts("NAME", count.names, "Queues or topics").required();
    command.flag("--json", count.json, "One object a line");
    auto& target = command.target();
    add_dead_letter_flag(command, target);
    command.run([&count, &target] { count.run(target); });
}

}  // namespace millrace::cli
