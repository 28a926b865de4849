// The first line is a header, NAME=VALUE, and the rest is a body: an event or not, JSON or not.

#include <millrace/json.hpp>

#include "client/copy.hpp"
#include "core/access.hpp"
#include "fuzz.hpp"

namespace {

enum class State { open, paid };
MILLRACE_ENUM(State, open, paid)

struct Item {
    std::int32_t id;
    std::optional<State> state;
    std::optional<std::vector<Item>> items;
    std::optional<std::map<std::string, float>> totals;
};
MILLRACE_FIELDS(Item, id, state, items, totals)

}  // namespace

void fuzz(std::string_view input) {
    using namespace millrace;
    const auto line = input.substr(0, input.find('\n'));
    const auto name = line.substr(0, line.find('='));
    const driver::Header header{name, line.substr(std::min(name.size() + 1, line.size()))};
    const driver::Incoming incoming{
        .record = {.body = line.size() < input.size() ? input.substr(line.size() + 1) : input,
                   .headers = {&header, 1}}};
    auto message = detail::Access::blank(nullptr, false);
    detail::Access::show(message, &incoming, nullptr);

    const auto progress = marks::progress_of(incoming.record);
    const auto copied = marks::progress_of(detail::retry_copy(message, progress).items.front().record);
    require(progress.attempt >= 1 && copied.attempt == progress.attempt && copied.due == progress.due,
            "marks survive a copy");
    require(message.dead_letter().has_value() == (name == marks::failed_at), "only a dead letter is one");

    const auto payload = unless_refused([&] { return message.payload<Json>(); });
    require(payload || message.event().empty(), "an event has a payload");
    if (payload) require(Json::parse(payload->dump()) == *payload, "JSON reads back");
    if (const auto item = unless_refused([&] { return message.payload<Item>(); })) {
        require(to_json(from_json<Item>(to_json(*item))) == to_json(*item), "a struct reads back");
    }
}
