// Each line is a field or a header of one message, which must come back from its attributes as it was sent.

#include <algorithm>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "drivers/aws/format.hpp"
#include "fuzz.hpp"

namespace {

using namespace millrace;

auto sorted_headers(const driver::Record& record) {
    std::vector<std::pair<std::string_view, std::string_view>> headers;
    for (const auto& header : record.headers) headers.emplace_back(header.name, header.value);
    std::ranges::sort(headers);
    return headers;
}

}  // namespace

void fuzz(std::string_view input) {
    auto lines = split(input, '\n');
    lines.resize(std::max<std::size_t>(lines.size(), 3));
    std::vector<driver::Header> headers;
    for (const auto line : std::span{lines}.subspan(3)) {
        const auto name = line.substr(0, line.find('='));
        if (!name.empty() && !marks::is_ours(name)) headers.push_back({name, line.substr(name.size())});
    }
    const driver::Record sent{.body = lines[0], .key = lines[1], .id = lines[2], .headers = headers};

    // A send's entry and a received message differ only in what they call the body.
    const auto entry = aws::encode({.record = sent}, {}, "").text;
    const auto reply = R"({"Messages":[{")" + entry.substr(std::string_view{R"("Message)"}.size()) + "}]}";
    const auto received = aws::read_received(reply, false, {});
    const auto& record = received.batch.items.front().record;
    require(record.body == sent.body && record.key == sent.key && record.id == sent.id, "the fields survive");
    require(sorted_headers(record) == sorted_headers(sent), "the headers survive");
}
