#include <algorithm>

#include "commands.hpp"
#include "interruption.hpp"
#include "output.hpp"
#include "sweeping.hpp"

namespace millrace::cli {
namespace {

constexpr std::size_t most_at_a_time = 2000;

/// How long `receive` may wait without looking for a signal.
constexpr Duration longest_deafness = std::chrono::seconds{2};

struct Read {
    std::string name;
    std::size_t count = 1;
    Duration wait = std::chrono::seconds{2};
    bool raw = false, json = false, force = false;

    Layout layout() const { return json ? Layout::json : raw ? Layout::raw : Layout::lines; }
    void receive(const Target& target) const;
    void peek(const Target& target) const;
};

void Read::receive(const Target& target) const {
    const auto handle = target.for_reading(name);
    handle.declare();
    const auto deadline = std::chrono::steady_clock::now() + wait;
    MessagePrinter printer{layout()};
    auto left = count;
    note_interruptions();
    // Past the deadline it waits no more, but still takes what is ready.
    while (left > 0 && !interrupted()) {
        const Duration rest = deadline - std::chrono::steady_clock::now();
        auto deliveries = handle.receive(std::min(left, most_at_a_time), std::min(rest, longest_deafness));
        if (deliveries.empty() && rest <= longest_deafness) break;
        for (const auto& delivery : deliveries) printer.add(delivery.message());
        printer.flush();
        for (auto& delivery : deliveries) delivery.ack();
        left -= deliveries.size();
    }
    handle.flush();
    if (interrupted()) say("millrace: interrupted; received " + std::to_string(count - left));
}

void Read::peek(const Target& target) const {
    const auto handle = target.for_reading(name);
    MessagePrinter printer{layout()};
    const auto show = [&](const Message& message) { printer.add(message); };
    const auto browse = [&](const SweepOptions& options) { return handle.browse(show, options); };
    if (watched("printed", {.count = count, .force = force}, browse, Prints::meanwhile).done == 0 && !interrupted()) {
        heed_interruptions();
        // A sweep waits for nothing that is yet to come.
        std::ranges::for_each(handle.peek(std::min(count, most_at_a_time), wait, force ? Peek::by_force : Peek::safely),
                              show);
    }
    printer.flush();
}

Read& add_reading_flags(Command command) {
    auto& read = command.state<Read>();
    command.text("NAME", read.name, "The queue or topic").required();
    command.number(
        "--count N", 1, 1'000'000'000'000, [&read](auto count) { read.count = count; },
        "The most messages to print (1)");
    command.duration("--wait TIME", read.wait, "How long to wait for them (2s)");
    const auto raw = command.flag("--raw", read.raw, "Add no newline to a body");
    command.flag("--json", read.json, "One object a line, with id and headers").excludes(raw);
    return read;
}

}  // namespace

void add_receive_and_peek(Command program) {
    auto receive =
        program.subcommand("receive", "Print messages, and then ack them", "millrace receive orders --count 10");
    const auto& taking = add_reading_flags(receive);
    receive.run_for_exit_code([&taking, &target = receive.target()] {
        taking.receive(target);
        return interruption_exit_code();
    });

    auto peek = program.subcommand("peek", "Print messages, and leave them", "millrace peek orders --count 10 --json");
    auto& looking = add_reading_flags(peek);
    peek.flag("--force", looking.force, "Look even where that counts toward a delivery limit");
    peek.run_for_exit_code([&looking, &target = peek.target()] {
        looking.peek(target);
        return interruption_exit_code();
    });
}

}  // namespace millrace::cli
