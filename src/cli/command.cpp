#include "command.hpp"

#include <millrace/error.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>

#include "output.hpp"

namespace millrace::cli {

struct Program {
    CLI::App app{"Feed, read, work and repair the queues and topics of any broker that Millrace knows.", "millrace"};
    std::vector<std::shared_ptr<void>> states;
    std::map<std::string, std::vector<std::string>*> trailing;  // By subcommand.
    std::function<int()> chosen;
};

namespace {

constexpr int exit_misused = 2;

std::string name_in(const std::string& spec) { return spec.substr(0, spec.find(' ')); }

Flag described(CLI::Option* option, const std::string& spec) {
    const auto space = spec.find(' ');
    return Flag{option->type_name(space == std::string::npos ? "" : spec.substr(space + 1))};
}

int complain(const std::string& text, int exit_code) {
    say("millrace: " + text);
    return exit_code;
}

int parse_and_run(Program& program, std::vector<std::string> words) {
    // CLI11 would read brackets and the names of subcommands in these.
    if (const auto taker = program.trailing.find(words.empty() ? "" : words.front()); taker != program.trailing.end()) {
        const auto mark = std::ranges::find(words, "--");
        if (mark != words.end()) taker->second->assign(mark + 1, words.end());
        words.erase(mark, words.end());
    }
    std::ranges::reverse(words);
    program.app.parse(words);
    return program.chosen ? program.chosen() : complain("a command is needed; see --help", exit_misused);
}

}  // namespace

Flag Flag::required() { return Flag{option_->required()}; }
Flag Flag::filled() {
    return Flag{option_->check([](const std::string& given) { return given.empty() ? "it is empty" : ""; })};
}
Flag Flag::needs(Flag other) { return Flag{option_->needs(other.option_)}; }
Flag Flag::excludes(Flag other) { return Flag{option_->excludes(other.option_)}; }

Command Command::subcommand(const std::string& name, const std::string& help, const std::string& example) {
    return {*program_, *app_->add_subcommand(name, help)->footer("Example:\n  " + example)->require_subcommand(0, 1)};
}

void Command::own(std::shared_ptr<void> state) { program_->states.push_back(std::move(state)); }

Flag Command::flag(const std::string& name, bool& given, const std::string& help) {
    return Flag{app_->add_flag_callback(name, [&given] { given = true; }, help)};
}

Flag Command::value(const std::string& spec, std::function<void(const std::string&)> take, const std::string& help) {
    const auto read = [name = name_in(spec), take = std::move(take)](const CLI::results_t& given) {
        try {
            // Newer versions of CLI11 put a mark of their own after a lone "{}".
            if (given == CLI::results_t{"{}", "%%"}) {
                take(given.front());
            } else {
                for (const auto& each : given) take(each);
            }
        } catch (const Error& error) {
            throw error.with_context(name);
        }
        return true;
    };
    return described(app_->add_option(name_in(spec), CLI::callback_t{read}, help), spec);
}

Flag Command::text(const std::string& spec, std::string& text, const std::string& help) {
    return value(spec, [&text](const std::string& given) { text = given; }, help);
}

Flag Command::text(const std::string& spec, std::optional<std::string>& text, const std::string& help) {
    return value(spec, [&text](const std::string& given) { text = given; }, help);
}

Flag Command::duration(const std::string& spec, Duration& duration, const std::string& help) {
    return value(spec, [&duration](const std::string& given) { duration = parse_duration(given); }, help);
}

Flag Command::texts(const std::string& spec, std::vector<std::string>& texts, const std::string& help) {
    auto* option = app_->add_option(name_in(spec), texts, help);
    return described(spec.starts_with('-') ? option->allow_extra_args(false) : option, spec);
}

Flag Command::number(const std::string& spec, std::int64_t least, std::int64_t most,
                     std::function<void(std::int64_t)> take, const std::string& help) {
    const auto read = [least, most, take = std::move(take)](const std::string& given) {
        std::int64_t number = 0;
        const char* end = given.data() + given.size();
        const auto result = std::from_chars(given.data(), end, number);
        if (result.ec != std::errc{} || result.ptr != end || number < least || number > most) {
            throw Error{ErrorCode::invalid_argument,
                        "it takes a whole number from " + std::to_string(least) + " to " + std::to_string(most)};
        }
        take(number);
    };
    return value(spec, read, help);
}

void Command::trailing(std::vector<std::string>& words) { program_->trailing[app_->get_name()] = &words; }

Target& Command::target() {
    auto& target = state<Target>();
    text("--url URL", target.url, "The broker (MILLRACE_URL, or else sqlite:millrace.db)").filled();
    const auto topic = flag("--topic", target.topic, "NAME is a topic, not a queue");
    text("--group G", target.group, "The group whose copy of the topic is meant").needs(topic);
    return target;
}

void Command::run(std::function<void()> work) {
    run_for_exit_code([work = std::move(work)] {
        work();
        return 0;
    });
}

void Command::run_for_exit_code(std::function<int()> work) {
    // A subcommand is called back before its parent.
    app_->callback([program = program_, work = std::move(work)] {
        if (!program->chosen) program->chosen = work;
    });
}

int run_program(int argc, const char* const* argv, void (*declare)(Command program)) {
    Program program;
    program.app.set_version_flag("--version", "millrace " MILLRACE_VERSION);
    program.app.require_subcommand(0, 1);
    declare({program, program.app});
    program.app.footer("Example:\n  millrace stats orders --url amqp://localhost\n\nEach has its own --help.");
    try {
        return parse_and_run(program, {argv + std::min(argc, 1), argv + argc});
    } catch (const CLI::Success& success) {
        return program.app.exit(success);
    } catch (const CLI::ExtrasError&) {
        // What follows = or : may be a URL with a password.
        const auto extra = program.app.remaining(true).front();
        return complain("unexpected argument \"" + extra.substr(0, extra.find_first_of("=:")) + "\"; see --help",
                        exit_misused);
    } catch (const CLI::ParseError& error) {
        return complain(std::string{error.what()} + "; see --help", exit_misused);
    } catch (const Error& error) {
        return complain(error.what() + std::string{error.may_arrive() ? " (it may still arrive)" : ""},
                        error.exit_code());
    }
}

}  // namespace millrace::cli
