#include "drivers/aws/names.hpp"

#include <fmt/core.h>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::aws {
namespace {

constexpr std::string_view fifo_suffix = ".fifo";

std::string without_dots(std::string_view what, std::string_view text, std::size_t longest) {
    std::string name;
    bool fifo = false;
    for (const auto word : split(text, '.')) {
        if (!name.empty() && !fifo && word == "fifo") {
            fifo = true;
        } else {
            name.append(word).append("-");
        }
    }
    if (!name.empty()) name.pop_back();
    const bool lawful = !name.empty() && is_word(name, "-_");
    if (fifo) name += fifo_suffix;
    if (!lawful || name.size() > longest) {
        refuse(fmt::format("{} name {} must be 1 to {} letters, digits, dots, hyphens and underscores", what,
                           quote(text), longest));
    }
    return name;
}

std::string origin_of(std::string_view text) {
    const auto words = split(text, '.');
    return fmt::format("{}{}", words[0], words.size() > 1 && words[1] == "fifo" ? fifo_suffix : "");
}

void check_region(std::string_view text, std::string_view region, const Settings& settings) {
    if (region == settings.region) return;
    refuse(fmt::format("{} is not in {}; give its handle the URL sqs://{}", quote(text), settings.region,
                       printable(region)));
}

struct Arn {
    std::string_view service, account, name;
};

Arn parse_arn(std::string_view text, const Settings& settings) {
    const auto parts = split(text, ':');
    if (parts.size() != 6 || (parts[2] != "sqs" && parts[2] != "sns") || !is_word(text, ":.-_")) {
        refuse(fmt::format("{} is not the ARN of a queue or a topic", quote(text)));
    }
    check_region(text, parts[3], settings);
    return {parts[2], parts[4], parts[5]};
}

Name queue_at(std::string_view url, const Settings& settings) {
    const auto parts = split(url, '/');
    if (parts.size() < 5 || !is_word(url, ":/.-_[]")) refuse("a queue URL must be like https://host/account/name");
    if (const auto host = split(parts[2], '.'); host.size() >= 4 && host[0] == "sqs" && host[2] == "amazonaws") {
        check_region(url, host[1], settings);
    }
    auto name = without_dots("queue", parts.back(), 80);
    return {name, std::string{account_in(url)}, std::string{url.substr(0, url.rfind('/') + 1)} + name,
            name == parts.back(), origin_of(parts.back())};
}

}  // namespace

Name queue_named(std::string_view text, const Settings& settings) {
    if (is_http(text)) return queue_at(text, settings);
    if (!text.starts_with("arn:")) return {without_dots("queue", text, 80)};
    const auto arn = parse_arn(text, settings);
    auto name = without_dots("queue", arn.name, 80);
    if (arn.service == "sqs") return {name, std::string{arn.account}, {}, name == arn.name, origin_of(arn.name)};
    if (name == arn.name) refuse(fmt::format("{} is a topic, not a queue", quote(text)));
    return {name};  // A group's queue is ours, whoever owns the topic.
}

Name topic_named(std::string_view text, const Settings& settings) {
    if (!text.starts_with("arn:")) return {without_dots("topic", text, 256)};
    const auto arn = parse_arn(text, settings);
    if (arn.service != "sns") refuse(fmt::format("{} is a queue, not a topic", quote(text)));
    auto name = without_dots("topic", arn.name, 256);
    return {name, std::string{arn.account}, std::string{text.substr(0, text.rfind(':') + 1)} + name, true};
}

Name name_of(const driver::Address& address, const Settings& settings) {
    using Kind = driver::Address::Kind;
    if (address.ephemeral) {
        throw Error{
            ErrorCode::unsupported,
            "SQS has no ephemeral groups, because nothing would remove the queue after a crash; name the group"};
    }
    if (address.kind == Kind::topic) return topic_named(address.name, settings);
    const bool given = address.kind == Kind::group && !settings.group_queue.empty();
    auto name = queue_named(given ? settings.group_queue : address.queue_name(), settings);
    if (address.kind == Kind::group && name.fifo() && !topic_named(address.name, settings).fifo()) {
        refuse(fmt::format("FIFO queue {} cannot subscribe to a standard topic", quote(name.name)));
    }
    return name;
}

std::string_view account_in(std::string_view queue_url) {
    const auto folder = queue_url.substr(0, queue_url.rfind('/'));
    return folder.substr(folder.rfind('/') + 1);
}

}  // namespace millrace::aws
