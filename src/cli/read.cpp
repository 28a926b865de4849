#include <algorithm>

#include "commands.hpp"

namespace millrace::cli {
namespace {

constexpr std::size_t most_at_a_time = 2000;

}  // namespace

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
        for (const auto& delivery : deliveries) append_message(text, delivery.message(), layout);
        print(text);
        for (auto& delivery : deliveries) delivery.ack();
        left -= deliveries.size();
    }
    handle.flush();
}

void Read::peek(const Target& target) const {
    std::string text;
    for (const auto& message : target.for_reading(name).peek(count, wait, force ? Peek::by_force : Peek::safely)) {
        append_message(text, message, layout);
    }
    print(text);
}

}  // namespace millrace::cli
