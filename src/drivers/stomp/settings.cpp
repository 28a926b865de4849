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
constexpr std::string_view temporary_queue_prefix = "/remote-temp-queue/",
                           temporary_topic_prefix = "/remote-temp-topic/";

[[noreturn]] void refuse_name(std::string_view name, std::string_view why) {
    throw Error{ErrorCode::invalid_argument, fmt::format("the name {} {}", quote(clip(name, 80)), why)};
}

std::optional<std::string> fault_in(std::string_view name) {
    if (name.empty()) return "is empty";
    if (name.size() > max_name) return fmt::format("is longer than {} bytes", max_name);
    if (printable(name) != name) return "must be UTF-8 text without control characters";
    if (name.find_first_of(",*>?") != std::string_view::npos || name.find("://") != std::string_view::npos) {
        return "holds one of , * > ? and ://, which ActiveMQ reads as a list, a pattern or options";
    }
    for (const auto word : split(name, '.')) {
        if (word.empty() || trim(word) != word) {
            return "has nothing or a space beside a dot or at an end, which ActiveMQ ignores";
        }
    }
    if (lower(name).starts_with("activemq.scheduler.management")) return "is the scheduler's own";
    return std::nullopt;
}

std::string checked(std::string_view name) {
    if (const auto fault = fault_in(name)) refuse_name(name, *fault);
    return std::string{name};
}

bool is_on(const Url& url, std::string_view name) {
    const auto value = url.parameter(name).value_or("false");
    if (value != "true" && value != "false") refuse_url(unknown_choice(name, value, {"true", "false"}));
    return value == "true";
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
        case Kind::replies: return "temporary queues";
    }
    return name;
}

std::string reply_address_of(std::string_view session) {
    return fmt::format("{}{}:1", temporary_queue_prefix, session);
}

std::string Destination::path() const {
    if (kind == Kind::replies) return "/temp-queue/replies";
    return std::string{kind == Kind::queue ? queue_prefix : topic_prefix} + escape(name);
}

Settings::Settings(const Url& url)
    : host(url.hosts.empty() ? "localhost" : url.hosts.front().name),
      user(url.user.value_or("")),
      password(url.password.value_or("")),
      max_message_size(max_body),
      prioritized(is_on(url, "prioritized")),
      named_replies(is_on(url, "named_replies")) {
    url.allow_only({"queue", "heartbeat", "jms_type", "prioritized", "named_replies", "max_message_size",
                    "transaction_size", "password_file", "ca_file", "cert_file", "key_file"});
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
    if (address.kind == driver::Address::Kind::replies) return {.kind = Kind::replies};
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

std::string Settings::path_of_caller(std::string_view address) const {
    auto name = address;
    const bool temporary = strip(name, temporary_queue_prefix) || strip(name, temporary_topic_prefix);
    const bool named = !temporary && (strip(name, queue_prefix) || strip(name, topic_prefix));
    if ((!temporary && !named) || fault_in(name)) return {};
    if (named && !named_replies) {
        throw Error{ErrorCode::unsupported,
                    fmt::format("ActiveMQ would create {} if it were missing; have the caller use a temporary queue, "
                                "or add named_replies=true to the URL",
                                quote(clip(address, 80)))};
    }
    return escape(address);
}

Place Settings::place_of(const driver::Address& address) const {
    try {
        return {.destination = destination_of(address)};
    } catch (const Error& error) {
        return {.fault = error};
    }
}

}  // namespace millrace::stomp
