#include "drivers/stomp/settings.hpp"

#include <fmt/core.h>

#include "core/refuse.hpp"
#include "core/text.hpp"
#include "drivers/stomp/frame.hpp"

namespace millrace::stomp {
namespace {

using Kind = Destination::Kind;

constexpr std::size_t max_body = std::size_t{100} << 20U;
constexpr std::size_t max_name = 1000;
constexpr std::string_view queue_prefix = "/queue/", topic_prefix = "/topic/", virtual_prefix = "VirtualTopic.";

[[noreturn]] void refuse_name(std::string_view name, std::string_view why) {
    throw Error{ErrorCode::invalid_argument, fmt::format("the name {} {}", quote(clip(name, 80)), why)};
}

std::string checked(std::string_view name) {
    if (name.empty()) refuse_name(name, "is empty");
    if (name.size() > max_name) refuse_name(name, fmt::format("is longer than {} bytes", max_name));
    if (printable(name) != name) refuse_name(name, "must be UTF-8 text without control characters");
    if (name.find_first_of(",*>?") != std::string_view::npos || name.find("://") != std::string_view::npos) {
        refuse_name(name, "holds one of , * > ? and ://, which ActiveMQ reads as a list, a pattern or options");
    }
    for (const auto word : split(name, '.')) {
        if (word.empty() || trim(word) != word) {
            refuse_name(name, "has nothing or a space beside a dot or at an end, which ActiveMQ ignores");
        }
    }
    if (lower(name).starts_with("activemq.scheduler.management")) refuse_name(name, "is the scheduler's own");
    return std::string{name};
}

bool strip(std::string_view& name, std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
}

/// A virtual topic feeds the queues that have exactly one word here. No two groups get the same word.
std::string one_word(std::string_view group) {
    std::string word;
    for (const char c : group) word += c == '.' ? "%2E" : c == '%' ? "%25" : std::string{c};
    return word;
}

}  // namespace

std::string Destination::describe() const {
    switch (kind) {
        case Kind::queue: return "queue " + quote(name);
        case Kind::topic: return "topic " + quote(name);
        case Kind::durable: return fmt::format("durable subscription {} to topic {}", quote(client_id), quote(name));
        case Kind::passing: return fmt::format("subscription {} to topic {}", quote(client_id), quote(name));
    }
    return name;
}

std::string Destination::path() const {
    return std::string{kind == Kind::queue ? queue_prefix : topic_prefix} + escape(name);
}

Settings::Settings(const Url& url)
    : host(url.hosts.empty() ? "localhost" : url.hosts.front().name),
      user(url.user.value_or("")),
      password(url.password.value_or("")),
      max_message_size(max_body) {
    url.allow_only({"queue", "heartbeat", "jms_type", "max_message_size", "transaction_size", "password_file",
                    "ca_file", "cert_file", "key_file"});
    if (!url.path.empty() && url.path != "/") refuse_url(fmt::format("write {}://HOST:PORT, with no path", url.scheme));
    for (const auto& text : {host, user, password}) {
        if (printable(text) != text) refuse_url("a host, user or password must be text without control characters");
    }
    if (const auto name = url.parameter("queue")) group_queue = checked(*name);
    if (const auto text = url.parameter("heartbeat")) {
        const auto seconds = parse_number<std::uint16_t>(*text);
        heartbeat = seconds ? std::chrono::seconds{*seconds} : parse_duration(*text);
        if (heartbeat != Duration{} &&
            (heartbeat < std::chrono::milliseconds{100} || heartbeat > std::chrono::days{1})) {
            refuse_url("heartbeat must be from 100ms to 1d, or 0 for none");
        }
    }
    const auto type = url.parameter("jms_type").value_or("bytes");
    sends_text = type == "text";
    if (!sends_text && type != "bytes") refuse_url(unknown_choice("jms_type", type, {"bytes", "text"}));
    if (const auto text = url.parameter("max_message_size")) {
        max_message_size = parse_number<std::size_t>(*text).value_or(0);
        if (max_message_size == 0 || max_message_size > max_body) {
            refuse_url(fmt::format("max_message_size must be a number of bytes from 1 to {}", max_body));
        }
    }
    if (const auto text = url.parameter("transaction_size")) {
        transaction_size = parse_number<std::uint16_t>(*text).value_or(0);
        if (transaction_size == 0) refuse_url("transaction_size must be a number of messages from 1 to 65535");
    }
}

Destination Settings::destination_of(const driver::Address& address) const {
    std::string_view name = address.name;
    const bool plain_topic = strip(name, topic_prefix);
    const bool plain_queue = !plain_topic && strip(name, queue_prefix);
    if (address.kind == driver::Address::Kind::queue) {
        // A group's dead letters are named after its topic, and still belong in a queue.
        if (plain_topic && !address.dead_letters) refuse_name(address.name, "is a topic's; use it as a topic");
        return {.name = checked(name)};
    }
    if (plain_queue) refuse_name(address.name, "is a queue's; use it as a queue");

    const auto topic = std::string{plain_topic ? "" : virtual_prefix} + checked(name);
    if (address.kind == driver::Address::Kind::topic) return {Kind::topic, topic};
    const auto group = one_word(checked(address.group));
    if (address.ephemeral) return {Kind::passing, topic, group};
    if (!group_queue.empty()) return {.name = group_queue};
    if (topic.starts_with(virtual_prefix)) return {.name = fmt::format("Consumer.{}.{}", group, topic)};
    return {Kind::durable, topic, fmt::format("{}.{}", group, topic)};
}

Place Settings::place_of(const driver::Address& address) const {
    try {
        return {.destination = destination_of(address)};
    } catch (const Error& error) {
        return {.fault = error};
    }
}

}  // namespace millrace::stomp
