#include <millrace/json.hpp>

#include <fmt/core.h>

#include "commands.hpp"
#include "output.hpp"
#include "table.hpp"

namespace millrace::cli {
namespace {

/// Empty if the driver, which knows more, has given its own advice.
std::string_view what_to_try(const Error& error) {
    const std::string_view text = error.what();
    if (text.find("; check ") != std::string_view::npos || text.find("; see ") != std::string_view::npos) return "";
    switch (error.code()) {
        case ErrorCode::unavailable:
        case ErrorCode::timeout: return "; check that the broker is running, and the URL's scheme, host and port";
        case ErrorCode::denied: return "; check the login, and that it has the rights that --topology lists";
        case ErrorCode::not_found:
            return "; check the name and the URL, or start a worker or publish, which creates it";
        default: return "";
    }
}

struct Check {
    std::string name;
    bool topology = false, json = false;

    void reach(const Handle& handle) const {
        std::string guarantees;
        try {
            guarantees = handle.check();
        } catch (const Error& error) {
            std::string_view cause = error.what();
            if (cause.ends_with('.')) cause.remove_suffix(1);
            throw Error{error.code(), fmt::format("{}{}", cause, what_to_try(error))};
        }
        if (json) return print(Json::object({{"name", name}, {"guarantees", guarantees}}).dump() + '\n');
        print("ok: " + printable(guarantees) + '\n');
    }

    void list_needs(const Handle& handle) const {
        Table table{{"object"}, {"to_publish"}, {"to_consume"}, {"to_create"}};
        for (const auto& [object, publish, consume, create] : handle.topology()) {
            if (json) {
                const auto line = Json::object(
                    {{"object", object}, {"to_publish", publish}, {"to_consume", consume}, {"to_create", create}});
                print(line.dump() + '\n');
            } else {
                table.add({object, publish, consume, create});
            }
        }
        table.flush();
    }
};

}  // namespace

void add_check(Command program) {
    auto command = program.subcommand("check", "Give a queue's guarantees, or the reason that it cannot be used",
                                      "millrace check orders --url amqp://localhost");
    auto& check = command.state<Check>();
    command.text("NAME", check.name, "The queue or topic").required();
    command.flag("--topology", check.topology, "List the objects and rights that it needs, without connecting");
    command.flag("--json", check.json, "One object a line");
    command.run([&check, &target = command.target()] {
        const auto handle = target.for_publishing(check.name);
        check.topology ? check.list_needs(handle) : check.reach(handle);
    });
}

}  // namespace millrace::cli
