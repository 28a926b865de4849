// The input is the body of a message on a queue that expects envelopes, and then a whole reply.

#include <millrace/json.hpp>

#include "drivers/aws/format.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    using namespace millrace;
    unless_refused([&] { return aws::read_received(input, true, {}); });
    if (!is_utf8(input)) return;

    const auto reply = R"({"Messages":[{"Body":)" + to_json(std::string{input}) + "}]}";
    const auto body = [&](bool enveloped) {
        return std::string{aws::read_received(reply, enveloped, {}).batch.items.front().record.body};
    };
    require(body(false) == input, "a plain queue's message is untouched");
    require(body(true) == input || is_json(input), "what is no envelope is untouched");
}
