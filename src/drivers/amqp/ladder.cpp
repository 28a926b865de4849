#include "drivers/amqp/ladder.hpp"

#include <fmt/core.h>

#include <bit>

#include "drivers/amqp/fields.hpp"

namespace millrace::amqp::ladder {
namespace {

constexpr const char* due = "millrace.delay.due";
constexpr const char* discard = "millrace.delay.discard";
constexpr const char* kind_header = "millrace-ladder-to";
constexpr const char* topic_header = "millrace-ladder-topic";

int levels_of(Rungs rungs) { return std::numeric_limits<Rungs>::digits - std::countl_zero(rungs); }

bool has(Rungs rungs, int rung) { return (rungs >> rung & 1U) != 0; }

std::string header_of(int rung) { return fmt::format("{}{:02}", header_prefix, rung); }

std::string below(int rung) { return rung == 0 ? due : name_of(rung - 1); }

Request declare_waiting_room(std::string_view name, std::chrono::milliseconds wait, const std::string& next) {
    return request::declare_queue(name, {{"x-queue-type", "quorum"},
                                         {"x-message-ttl", wait.count()},
                                         {"x-dead-letter-exchange", next},
                                         {"x-dead-letter-strategy", "at-least-once"},
                                         {"x-overflow", "reject-publish"}});
}

// At-least-once dead-lettering keeps what it cannot route, and a few such messages stop all the others. So the last
// hop always has the discard queue as a second destination.
std::vector<Request> foot() {
    return {request::declare_exchange(due, "headers"),
            request::declare_queue(discard, {{"x-queue-type", "quorum"}, {"x-max-length", 0}}),
            declare_waiting_room(due, {}, ""), request::bind_queue(due, due, "", {{kind_header, "queue"}}),
            request::bind_queue(discard, due, "", {{kind_header, "topic"}})};
}

}  // namespace

std::string name_of(int rung) { return fmt::format("millrace.delay.{:02}", rung); }

Rungs rungs_for(Duration delay) { return static_cast<Rungs>((delay + unit - Duration{1}) / unit); }

std::string entrance(Rungs rungs) { return name_of(levels_of(rungs) - 1); }

std::string route(Rungs rungs, const driver::Address& address) {
    std::string entries;
    for (int rung = 0; rung < levels_of(rungs); ++rung) {
        put_text_entry(entries, header_of(rung), has(rungs, rung) ? "wait" : "skip");
    }
    if (address.kind == driver::Address::Kind::topic) {
        put_text_entry(entries, kind_header, "topic");
        put_text_entry(entries, topic_header, address.name);
    } else {
        put_text_entry(entries, kind_header, "queue");
        std::string keys{Field::text_type};
        put_long_string(keys, discard);
        put_short_string(entries, "BCC");
        entries.push_back(Field::array_type);
        put_long_string(entries, keys);
    }
    return entries;
}

// From the bottom up, so that whatever exists has all that it leads to.
std::vector<Request> declarations(Rungs needed, Rungs made, const driver::Address& address) {
    auto requests = made == 0 ? foot() : std::vector<Request>{};
    if (address.kind == driver::Address::Kind::topic) {
        requests.push_back(request::bind_exchange(address.name, due, {{topic_header, address.name}}));
    }
    for (int rung = 0; rung < levels_of(needed); ++rung) {
        const auto name = name_of(rung);
        if (rung >= levels_of(made)) {
            requests.push_back(request::declare_exchange(name, "headers"));
            requests.push_back(request::bind_exchange(below(rung), name, {{header_of(rung), "skip"}}));
        }
        if (!has(needed & ~made, rung)) continue;
        // The broker rounds the time of arrival down to a millisecond.
        const auto wait = unit * (std::int64_t{1} << rung) + std::chrono::milliseconds{1};
        requests.push_back(declare_waiting_room(name, wait, below(rung)));
        requests.push_back(request::bind_queue(name, name, "", {{header_of(rung), "wait"}}));
    }
    return requests;
}

}  // namespace millrace::amqp::ladder
