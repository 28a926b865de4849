#include <algorithm>

#include "commands.hpp"
#include "output.hpp"

namespace millrace::cli {
namespace {

constexpr std::size_t most_at_a_time = 2000;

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
    std::string text;
    // Past the deadline it waits no more, but still takes what is ready.
    for (auto left = count; left > 0;) {
        auto deliveries = handle.receive(std::min(left, most_at_a_time), deadline - std::chrono::steady_clock::now());
        if (deliveries.empty()) break;
        text.clear();
        for (const auto& delivery : deliveries) append_message(text, delivery.message(), layout());
        print(text);
        for (auto& delivery : deliveries) delivery.ack();
        left -= deliveries.size();
    }
    handle.flush();
}

void Read::peek(const Target& target) const {
    std::string text;
    for (const auto& message : target.for_reading(name).peek(count, wait, force ? Peek::by_force : Peek::safely)) {
        append_message(text, message, layout());
    }
    print(text);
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
    receive.run([&taking, &target = receive.target()] { taking.receive(target); });

    auto peek = program.subcommand("peek", "Print messages, and leave them", "millrace peek orders --count 10 --json");
    auto& looking = add_reading_flags(peek);
    peek.flag("--force", looking.force, "Look even where that counts toward a delivery limit");
    peek.run([&looking, &target = peek.target()] { looking.peek(target); });
}

}  // namespace millrace::cli
