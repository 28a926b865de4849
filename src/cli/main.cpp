#include <millrace/error.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "commands.hpp"

namespace millrace::cli {
namespace {

constexpr int exit_misused = 2;

std::string not_empty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

void add_target(CLI::App& command, Target& target) {
    command.add_option("--url", target.url, "The broker (MILLRACE_URL, or else sqlite:millrace.db)")
        ->type_name("URL")
        ->check(not_empty);
    auto* topic = command.add_flag("--topic", target.topic, "NAME is a topic, not a queue");
    command.add_option("--group", target.group, "The group whose copy of the topic is meant")
        ->type_name("G")
        ->needs(topic);
}

void add_duration(CLI::App& command, const std::string& flag, Duration& duration, const std::string& help) {
    const auto read = [flag, &duration](const std::string& text) {
        try {
            duration = parse_duration(text);
        } catch (const Error& error) {
            throw error.with_context(flag);
        }
    };
    command.add_option_function<std::string>(flag, read, help)->type_name("TIME");
}

CLI::Option* add_text(CLI::App& command, const std::string& flag, std::optional<std::string>& text,
                      const std::string& help) {
    return command.add_option_function<std::string>(flag, [&text](const std::string& given) { text = given; }, help);
}

void add_publish(CLI::App& program, Target& target, Publish& publish) {
    auto& command = *program.add_subcommand("publish", "Publish BODY, a file, or each line of stdin");
    command.footer("Example:\n  millrace publish orders '{\"id\":1}' --key customer-7");
    command.add_option("NAME", publish.name, "The queue or topic")->required();
    auto* body = add_text(command, "BODY", publish.body, "The message");
    add_text(command, "--file", publish.file, "Send this file's bytes as one message")
        ->type_name("PATH")
        ->excludes(body);
    command.add_option("--header", publish.headers, "Add a header; may be repeated")
        ->type_name("K=V")
        ->allow_extra_args(false);
    command.add_option("--key", publish.options.key, "What the message is about")->type_name("K");
    command.add_option("--id", publish.options.id, "Its id (a new one)")->type_name("ID");
    add_duration(command, "--delay", publish.options.delay, "Deliver it no sooner than this, as in 5s");
    command.add_option("--routing-key", publish.options.routing_key, "What a topic's bindings match")->type_name("K");
    auto* event = add_text(command, "--event", publish.event, "Publish this event, with the body as its JSON payload")
                      ->type_name("E");
    command.add_option("--event-version", publish.version, "The event's version")->type_name("V")->needs(event);
    command
        .add_option("--content-type", publish.options.content_type,
                    "The body's type (JSON, text or bytes, as it looks)")
        ->type_name("TYPE")
        ->excludes(event);
    add_target(command, target);
    command.callback([&] { publish.run(target); });
}

CLI::App& add_reader(CLI::App& program, Target& target, Read& read, const std::string& name, const std::string& help) {
    auto& command = *program.add_subcommand(name, help);
    command.footer("Example:\n  millrace " + name + " orders.dead --count 10 --json");
    command.add_option("NAME", read.name, "The queue or topic")->required();
    command.add_option("--count", read.count, "The most messages to print (1)")
        ->type_name("N")
        ->check(CLI::Range(std::int64_t{1}, std::int64_t{1'000'000'000'000}).description(""));
    add_duration(command, "--wait", read.wait, "How long to wait for them (2s)");
    auto* raw = command.add_flag_callback("--raw", [&] { read.layout = Layout::raw; }, "Add no newline to a body");
    command.add_flag_callback(
               "--json", [&] { read.layout = Layout::json; }, "One object a line, with id and headers")
        ->excludes(raw);
    add_target(command, target);
    return command;
}

void add_stats(CLI::App& program, Target& target, Count& count) {
    auto& command = *program.add_subcommand("stats", "Count ready, in-flight, delayed and dead messages");
    command.footer("Example:\n  millrace stats orders invoices");
    command.add_option("NAME", count.names, "Queues or topics")->required();
    command.add_flag("--json", count.json, "One object a line");
    add_target(command, target);
    command.callback([&] { count.run(target); });
}

int complain(std::string text, int exit_code) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
    std::cerr << "millrace: " << text << '\n';
    return exit_code;
}

int run(int argc, const char* const* argv) {
    Target target;
    Publish publish;
    Read read;
    Count count;

    CLI::App program{"Publish to, read and count the queues and topics of any broker that Millrace knows.", "millrace"};
    program.set_version_flag("--version", "millrace " MILLRACE_VERSION);
    program.require_subcommand(0, 1);
    add_publish(program, target, publish);
    add_reader(program, target, read, "receive", "Print messages, and then ack them").callback([&] {
        read.receive(target);
    });
    add_reader(program, target, read, "peek", "Print messages, and leave them")
        .callback([&] { read.peek(target); })
        ->add_flag("--force", read.force, "Look even where that counts toward a delivery limit");
    add_stats(program, target, count);

    try {
        program.parse(argc, argv);
        return program.get_subcommands().empty() ? complain("a command is needed; see --help", exit_misused) : 0;
    } catch (const CLI::Success& success) {
        return program.exit(success);
    } catch (const CLI::ExtrasError&) {
        // What follows = or : may be a URL with a password.
        const auto extra = program.remaining(true).front();
        return complain("unexpected argument \"" + extra.substr(0, extra.find_first_of("=:")) + "\"; see --help",
                        exit_misused);
    } catch (const CLI::ParseError& error) {
        return complain(std::string{error.what()} + "; see --help", exit_misused);
    } catch (const Error& error) {
        return complain(error.what() + std::string{error.may_arrive() ? " (it may still arrive)" : ""},
                        error.exit_code());
    }
}

}  // namespace
}  // namespace millrace::cli

int main(int argc, char** argv) {
    // A closed pipe must be an error that we see, so that what was not printed is not acked.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    std::ios::sync_with_stdio(false);
    return millrace::cli::run(argc, argv);
}
