#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "commands.hpp"
#include "output.hpp"

namespace millrace::cli {
namespace {

std::string cell(std::optional<std::uint64_t> number) { return number ? std::to_string(*number) : "-"; }

struct Count {
    std::vector<std::string> names;
    bool json = false;

    void run(const Target& target) const;
};

void Count::run(const Target& target) const {
    std::size_t width = 4;
    for (const auto& name : names) width = std::max(width, name.size());
    const auto table_line = [width](auto... cells) {
        return fmt::format("{1:<{0}}  {2:>9}  {3:>9}  {4:>9}  {5:>9}\n", width, cells...);
    };

    std::string text = json ? "" : table_line("name", "ready", "in_flight", "delayed", "dead");
    for (const auto& name : names) {
        const auto stats = target.for_reading(name).stats();
        if (json) {
            auto object = Json::object({{"name", name}});
            if (target.topic) object["group"] = target.group;
            object["ready"] = stats.ready;
            object["in_flight"] = stats.in_flight;
            object["delayed"] = stats.delayed;
            object["dead"] = stats.dead;
            text += object.dump() + '\n';
        } else {
            text += table_line(name, cell(stats.ready), cell(stats.in_flight), cell(stats.delayed), cell(stats.dead));
        }
        print(std::exchange(text, {}));
    }
}

}  // namespace

void add_stats(Command program) {
    auto command = program.subcommand("stats", "Count ready, in-flight, delayed and dead messages",
                                      "millrace stats orders invoices");
    auto& count = command.state<Count>();
    command.texts("NAME", count.names, "Queues or topics").required();
    command.flag("--json", count.json, "One object a line");
    command.run([&count, &target = command.target()] { count.run(target); });
}

}  // namespace millrace::cli
