// The input is read as a stream of frames, and as one message's properties.

#include "drivers/amqp/assembler.hpp"
#include "drivers/amqp/properties.hpp"
#include "fuzz.hpp"

namespace {

using namespace millrace;

/// The deliveries in `input`, as text, when it arrives `piece` bytes at a time.
std::string assemble(std::string_view input, std::size_t piece) {
    amqp::Assembler assembler;
    std::string text, unused;
    for (std::size_t at = 0; at < input.size(); at += piece) {
        std::string_view rest = unused.append(input.substr(at, piece));
        while (const auto frame = amqp::take_frame(rest)) assembler.add(*frame);
        unused = std::string{rest};
        for (const auto batch = assembler.take(1); const auto& item : batch.items) {
            text.append(item.record.body).append(item.record.key).append(item.record.routing_key);
            for (const auto& header : item.record.headers) text.append(header.name).append(header.value);
        }
    }
    return text;
}

struct Properties {
    explicit Properties(std::string_view bytes) : native(amqp::native_mark + std::string{bytes}) {
        amqp::read_properties(native, {}, incoming, headers, arena);
        incoming.record.headers = headers;
    }

    std::string native;
    Arena arena{0};
    driver::Incoming incoming;
    std::vector<driver::Header> headers;
};

}  // namespace

void fuzz(std::string_view input) {
    require(unless_refused([&] { return assemble(input, input.size()); }) ==
                unless_refused([&] { return assemble(input, 7); }),
            "frames read the same however they are split");

    const Properties original{input};
    std::string written;
    if (!unless_refused([&] { return amqp::put_properties(written, original.incoming.record, "", {}), true; })) return;
    const Properties copy{written};
    require(copy.incoming.record.id == original.incoming.record.id, "a copy keeps its id");
    require(copy.incoming.record.key == original.incoming.record.key, "a copy keeps its key");
    require(copy.headers.size() <= original.headers.size(), "a copy gains no header");
}
