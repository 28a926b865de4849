#include <millrace/json.hpp>

#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <iostream>

#include "commands.hpp"
#include "interruption.hpp"
#include "moment.hpp"
#include "output.hpp"
#include "sweeping.hpp"
#include "table.hpp"

namespace millrace::cli {
namespace {

/// The dead letters of one queue or group, and the flags that choose among them.
class Letters {
public:
    Letters(const SweepFlags& flags, const Target& target)
        : flags_(flags),
          owner_(target.for_reading(flags.name)),
          queue_(owner_.dead_letters()),
          origin_(target.topic ? flags.name + '.' + target.group : flags.name) {}

    void summarise() const {
        LetterSummary summary;
        look([&](const Message& letter) { summary.add(letter); }, flags_.options, Prints::afterwards);
        Table table{{"count", true}, {"first"}, {"last"}, {"handler"}, {"reason"}};
        for (const auto& group : summary.groups()) {
            if (flags_.json) {
                print(json_of(group).dump() + '\n');
            } else {
                table.add({std::to_string(group.count), brief_time(group.first), brief_time(group.last), group.handler,
                           group.reason});
            }
        }
        table.flush();
    }

    void list() const {
        Table table{{"failed_at"},      {"id"}, {"attempts", true}, {"handler", false, 24}, {"reason", false, 60},
                    {"body", false, 40}};
        MessagePrinter printer{Layout::json};
        const auto show = [&](const Message& message) {
            if (flags_.json) return printer.add(message);
            const auto letter = message.dead_letter().value_or(DeadLetter{});
            table.add({brief_time(letter.time), message.id(), std::to_string(letter.attempts), letter.handler,
                       letter.reason, message.body()});
        };
        look(show, flags_.options, Prints::meanwhile);
        printer.flush();
        table.flush();
    }

    void replay() const {
        if (flags_.dry_run) return print_result(flags_, "replayed", "letter", count_own());
        const auto result =
            change("replayed", flags_.options, [this](const auto& options) { return owner_.replay(options); });
        if (result.done > 0 || result.seen == 0 || interrupted()) return;
        say(fmt::format(R"(millrace: a letter must pass every filter, and come from "{}"; `move` takes any)", origin_));
    }

    void purge(bool agreed) const {
        auto options = flags_.options;
        if (flags_.dry_run || !agreed) {
            if (!flags_.dry_run && isatty(STDIN_FILENO) == 0) {
                throw Error{ErrorCode::invalid_argument,
                            "a purge cannot be undone; add --yes, or try it with --dry-run"};
            }
            auto unpaced = options;
            unpaced.rate = {};
            LetterSummary summary;
            const auto found = look([&](const Message& letter) { summary.add(letter); }, unpaced, Prints::afterwards);
            if (interrupted()) return;
            if (flags_.dry_run || found.done == 0) return print_result(flags_, "purged", "letter", found);
            ask(found.done);
            // A letter that comes while the question is open may be served ahead of those that were counted.
            options.count = found.done;
            if (const auto newest = newest_in(summary)) options.filter.until = newest;
        }
        change("purged", options, [this](const auto& chosen) { return queue_.purge(chosen); });
    }

private:
    /// Empty if some letter has no time, since a filter by time would leave that one out.
    static std::optional<Timestamp> newest_in(const LetterSummary& summary) {
        Timestamp newest{};
        for (const auto& group : summary.groups()) {
            if (group.first == Timestamp{}) return std::nullopt;
            newest = std::max(newest, group.last);
        }
        return newest;
    }

    static Json json_of(const LetterGroup& group) {
        const auto text = [](const std::string& bytes) { return is_utf8(bytes) ? bytes : printable(bytes); };
        auto object = Json::object({{"handler", text(group.handler)}, {"reason", text(group.reason)}});
        object["count"] = group.count;
        for (const auto& [name, time] : {std::pair{"first", group.first}, {"last", group.last}}) {
            object[name] = time == Timestamp{} ? Json{nullptr} : Json{format_timestamp(time)};
        }
        return object;
    }

    SweepProgress look(const std::function<void(const Message&)>& visit, const SweepOptions& options,
                       Prints prints) const {
        const auto found =
            watched("found", options, [&](const auto& chosen) { return queue_.browse(visit, chosen); }, prints);
        if (found.seen == 0) explain_nothing();
        mention_the_rest(queue_, options, found.seen);
        return found;
    }

    SweepProgress count_own() const {
        auto options = flags_.options;
        options.count.reset();
        options.rate = {};
        std::uint64_t own = 0;
        const auto count = [&](const Message& message) {
            const auto letter = message.dead_letter();
            if (!letter || letter->origin.empty() || letter->origin == origin_) ++own;
        };
        const auto found = look(count, options, Prints::afterwards);
        return {.seen = found.seen, .done = std::min(own, flags_.options.count.value_or(own))};
    }

    SweepProgress change(std::string_view done, const SweepOptions& options, const Sweep& sweep) const {
        const auto result = watched(done, options, sweep);
        if (result.seen == 0) explain_nothing();
        auto ran_with = flags_;
        ran_with.options = options;
        print_result(ran_with, done, "letter", result);
        mention_the_rest(queue_, options, result.seen - result.done);
        return result;
    }

    /// A mistyped name must not pass for a queue that has no dead letters.
    void explain_nothing() const {
        if (interrupted()) return;
        try {
            owner_.stats();
        } catch (const Error& error) {
            if (error.code() == ErrorCode::not_found) throw;
        }
        say(fmt::format("millrace: \"{}\" has no letters{}", queue_.name(),
                        flags_.name.ends_with(".dead") ? "; NAME is the queue that they came from" : ""));
    }

    void ask(std::uint64_t count) const {
        heed_interruptions();
        std::cerr << printable(fmt::format("Remove {} from \"{}\" for good? [y/N] ", count, queue_.name()))
                  << std::flush;
        std::string answer;
        std::getline(std::cin, answer);
        std::erase_if(answer, [](char c) { return c == ' ' || c == '\r'; });
        const auto is = [&](const char* word) { return strcasecmp(answer.c_str(), word) == 0; };
        if (!is("y") && !is("yes")) throw Error{ErrorCode::denied, "nothing was purged"};
    }

    const SweepFlags& flags_;
    Handle owner_;
    Queue queue_;
    std::string origin_;
};

Command add_verb(Command dead, const std::string& name, const std::string& help, const std::string& example,
                 std::function<void(const Letters&)> work) {
    auto command = dead.subcommand(name, help, fmt::format("millrace dead {} {}", name, example));
    const auto& flags = add_sweep_flags(command);
    auto& target = command.target();
    add_dead_letter_flag(command, target);
    command.run_for_exit_code([&flags, &target, work = std::move(work)] {
        work(Letters{flags, target});
        return interruption_exit_code();
    });
    return command;
}

}  // namespace

void add_dead(Command program) {
    auto dead = program.subcommand("dead", "Look at, replay or purge dead letters", "millrace dead summary orders");
    dead.run([] { throw Error{ErrorCode::invalid_argument, "dead needs summary, list, replay or purge; see --help"}; });
    add_verb(dead, "summary", "Count them by handler and reason", "orders --since 1h", &Letters::summarise);
    add_verb(dead, "list", "Print them, and leave them", "orders --match timeout --count 10", &Letters::list);
    add_verb(dead, "replay", "Send them back to their queue or group, as first attempts",
             "orders --match timeout --rate 100", &Letters::replay);
    auto& agreed = dead.state<bool>();
    add_verb(dead, "purge", "Remove them for good", "orders --until 30d --yes", [&agreed](const Letters& letters) {
        letters.purge(agreed);
    }).flag("--yes", agreed, "Do not ask first");
}

}  // namespace millrace::cli
