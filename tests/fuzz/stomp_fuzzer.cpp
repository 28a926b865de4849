// Any bytes give the same frames however they are split, and a message that is sent on reads back the same.

#include <algorithm>

#include "drivers/stomp/message.hpp"
#include "fuzz.hpp"

namespace {

using namespace millrace;

void check_copy(const stomp::Frame& frame) {
    Arena arena{0};
    stomp::MessageReader reader;
    stomp::Names names;
    const auto record = reader.read(frame, arena, names).record;
    std::string bytes = "SEND\n";
    stomp::put_message(bytes, {.record = record}, false);

    stomp::Parser parser;
    std::string_view input = bytes;
    const auto* sent = parser.next(input);
    require(sent != nullptr && input.empty(), "a message is one frame");
    const auto copy = reader.read(*sent, arena, names).record;
    require(copy.body == record.body && copy.key == record.key && copy.id == record.id, "a copy keeps its fields");
    require(std::ranges::equal(
                copy.headers, record.headers,
                [](const auto& one, const auto& other) { return one.name == other.name && one.value == other.value; }),
            "a copy keeps its headers");
}

std::string frames_of(std::string_view bytes, std::size_t step) {
    stomp::Parser parser{{.head_bytes = 400, .fields = 20, .body_bytes = 100}};
    std::string seen, buffer;
    for (; !bytes.empty(); bytes.remove_prefix(std::min(step, bytes.size()))) {
        buffer = buffer + std::string{bytes.substr(0, step)};  // A new buffer shows up a stale view.
        std::string_view input = buffer;
        while (true) {
            const auto next = unless_refused([&] { return parser.next(input); });
            if (!next) return seen + "refused";
            const auto* frame = *next;
            if (frame == nullptr) break;
            check_copy(*frame);
            seen.append(frame->command).append(frame->body);
            for (const auto& [name, value] : frame->fields) seen.append(name).append(value);
        }
        buffer = std::string{input};
    }
    return seen;
}

}  // namespace

void fuzz(std::string_view input) {
    require(frames_of(input, input.size()) == frames_of(input, 1 + input.size() % 7), "splitting changes nothing");
}
