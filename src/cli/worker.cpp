#include <millrace/exec.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <deque>

#include "commands.hpp"

namespace millrace::cli {
namespace {

/// A flag of any worker's. `App::run` reads its value, and says what is wrong with it.
struct WorkerFlag {
    std::string name;
    std::vector<std::string> values{};
    bool given = false;
};

struct Work {
    std::string name;
    std::vector<std::string> command;
    HandleOptions options;
    ExecOptions exec_options;
    bool ordered = false;
    std::optional<int> batch;
    Duration batch_wait = BatchOptions{}.wait;
    std::deque<WorkerFlag> flags;

    int run(const Target& target) const;

private:
    std::string handler_name() const;
    std::vector<std::string> worker_arguments() const;
};

constexpr int most_count = 1'000'000'000;

int count_in(std::string_view text, std::string_view wanted) {
    int count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc{} || end != text.data() + text.size() || count < 1 || count > most_count) {
        throw Error{ErrorCode::invalid_argument, fmt::format("it takes a whole number from 1, {}", wanted)};
    }
    return count;
}

Rate rate_in(std::string_view text) {
    const auto slash = text.find('/');
    Rate rate{.count = count_in(text.substr(0, slash), "for each second, or N/TIME as in 100/1m")};
    if (slash == std::string_view::npos) return rate;
    const auto per = text.substr(slash + 1);
    rate.per = parse_duration(fmt::format("{}{}", per.find_first_of("0123456789") == 0 ? "" : "1", per));
    return rate;
}

/// The program's file name, for logs and dead letters, where a handler may be called that.
std::string Work::handler_name() const {
    auto file = command.front().substr(command.front().rfind('/') + 1);
    const bool plain = std::ranges::all_of(file, [](char c) { return c >= ' ' && c <= '~' && c != ','; });
    return plain && file.size() <= 100 ? file : "";
}

std::vector<std::string> Work::worker_arguments() const {
    // Named, so that a MILLRACE_HANDLES that is meant for other programs does not apply.
    std::vector<std::string> words{"millrace worker", "--handle=" + name};
    for (const auto& flag : flags) {
        if (flag.given) words.push_back(flag.name);
        for (const auto& value : flag.values) words.insert(words.end(), {flag.name, value});
    }
    return words;
}

int Work::run(const Target& target) const {
    if (command.empty()) throw Error{ErrorCode::invalid_argument, "a command to run is needed after --; see --help"};
    if (target.topic && target.group.empty()) throw Error{ErrorCode::invalid_argument, "reading a topic needs --group"};
    // Whoever started us may have had it ignored, and then no child would leave an exit status.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));

    auto settings = options;
    settings.url = target.url;
    settings.group = target.group;
    if (ordered) settings.ordered = true;
    App app;
    const auto handle = target.topic ? Handle{app.topic(name, settings)} : Handle{app.queue(name, settings)};
    if (batch) {
        app.on_batch(handle, exec_batch(command, exec_options), {*batch, batch_wait, handler_name()});
    } else {
        app.on(handle, exec(command, exec_options), {handler_name()});
    }

    const auto words = worker_arguments();
    std::vector<const char*> arguments(words.size());
    std::ranges::transform(words, arguments.begin(), &std::string::c_str);
    return app.run(static_cast<int>(arguments.size()), arguments.data());
}

void add_worker_flags(Command command, Work& work) {
    const auto pass = [&](const std::string& spec, const std::string& help) {
        auto& flag = work.flags.emplace_back(WorkerFlag{spec.substr(0, spec.find(' '))});
        flag.name == spec ? command.flag(spec, flag.given, help) : command.texts(spec, flag.values, help);
    };
    pass("--concurrency N", "How many children run at once (1)");
    pass("--drain", "Stop once there is nothing left to do");
    pass("--max-jobs N", "Stop after this many attempts");
    pass("--grace TIME", "How long children get to finish when stopping (25s)");
    pass("--admin HOST:PORT", "Serve /metrics, /livez and /readyz here");
    pass("--log FORMAT", "text, or json for one object a line");
    pass("--set NAME.OPTION=VALUE", "Set any other option, as in orders.prefetch=1; may be repeated");
    pass("--handle NAME", "As on any worker; NAME is the only handle");
    pass("--messaging-only", "As on any worker; NAME is not a job");
}

}  // namespace

void add_worker(Command program) {
    auto command = program.subcommand("worker", "Handle messages with the command that follows --",
                                      "millrace worker orders --concurrency 4 --timeout 30s -- python3 handler.py");
    auto& work = command.state<Work>();
    auto& options = work.options;
    command.text("NAME", work.name, "The queue or topic").required();
    command.trailing(work.command);
    command.flag("--stream", work.exec_options.stream, "Keep a child up for each slot: a JSON line in, a line out");
    const auto batch = command.number(
        "--batch N", 1, 1'000'000, [&work](std::int64_t most) { work.batch = static_cast<int>(most); },
        "Give the command up to this many messages at once");
    command.duration("--batch-wait TIME", work.batch_wait, "How long a batch waits to fill (20ms)").needs(batch);
    command.flag("--ordered", work.ordered, "Run the messages of one key in order");
    command.value(
        "--attempts N",
        [&options](const std::string& text) {
            options.retry.attempts = text == "forever" ? forever : count_in(text, "or forever");
        },
        "Tries in all before a dead letter, or forever (6)");
    command.value(
        "--backoff TIME", [&options](const std::string& text) { options.retry.backoff = parse_duration(text); },
        "The wait after the first failure; each is 4 times the last (1s)");
    command.value(
        "--timeout TIME", [&options](const std::string& text) { options.timeout = parse_duration(text); },
        "End a child that takes longer over one message (never)");
    command.value(
        "--rate N[/TIME]", [&options](const std::string& text) { options.rate = rate_in(text); },
        "The most attempts to start in a second, or in TIME");
    add_worker_flags(command, work);
    command.run_for_exit_code([&work, &target = command.target()] { return work.run(target); });
}

}  // namespace millrace::cli
