#include "drivers/amqp/settings.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>

#include "core/refuse.hpp"
#include "core/text.hpp"
#include "drivers/amqp/wire.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;
using Kind = driver::Address::Kind;

std::chrono::seconds parse_heartbeat(std::string_view text) {
    constexpr std::string_view rule = "heartbeat must be whole seconds from 0 (off) to 65535, such as 15 or 15s";
    if (text.ends_with('s')) text.remove_suffix(1);
    const auto seconds = parse_number<std::uint16_t>(text);
    if (!seconds) refuse_url(rule);
    return std::chrono::seconds{*seconds};
}

std::optional<Error> fault_in_name(std::string_view what, std::string_view name) {
    const auto fault = [&](std::string_view why) {
        return Error{ErrorCode::invalid_argument, fmt::format("the {} name {} {}", what, quote(clip(name, 60)), why)};
    };
    if (name.empty()) return fault("is empty");
    if (name.size() > max_short_string) return fault(fmt::format("is {} bytes, and AMQP allows 255", name.size()));
    if (!is_utf8(name)) return fault("is not UTF-8");
    // RabbitMQ strips these when it declares, but not when it routes.
    if (name.find_first_of("\r\n") != std::string_view::npos) return fault("holds a line break");
    return std::nullopt;
}

}  // namespace

Settings::Settings(const Url& url)
    : user(url.user.value_or("guest")),
      password(url.password.value_or(user == "guest" ? "guest" : "")),
      vhost(url.path.size() > 1 ? url.path.substr(1) : "/") {
    url.allow_only({"queue_type", "queue", "max_priority", "ordered_prefetch", "heartbeat", "max_message_size",
                    "password_file", "ca_file", "cert_file", "key_file"});
    if (!url.path.empty() && !url.path.starts_with('/')) refuse_url(fmt::format("write {}://HOST/VHOST", url.scheme));
    if (vhost.size() > max_short_string) refuse_url("the vhost is longer than 255 bytes");

    const auto type = url.parameter("queue_type").value_or("classic");
    quorum = type == "quorum";
    if (!quorum && type != "classic") refuse_url(unknown_choice("queue_type", type, {"classic", "quorum"}));
    if (const auto name = url.parameter("queue")) {
        if (const auto fault = fault_in_name("queue", *name)) refuse_url(fault->what());
        group_queue = *name;
    }
    if (const auto text = url.parameter("max_priority")) {
        max_priority = parse_number<std::uint8_t>(*text).value_or(0);
        if (max_priority == 0) refuse_url("max_priority must be a number from 1 to 255");
        if (quorum) refuse_url("max_priority needs queue_type=classic: a quorum queue keeps no strict priorities");
    }
    if (const auto text = url.parameter("ordered_prefetch")) {
        ordered_prefetch = parse_number<std::uint16_t>(*text).value_or(0);
        if (ordered_prefetch == 0) refuse_url("ordered_prefetch must be a number of messages from 1 to 65535");
    }
    if (const auto text = url.parameter("heartbeat")) heartbeat = parse_heartbeat(*text);
    if (const auto text = url.parameter("max_message_size")) {
        max_message_size = parse_number<std::size_t>(*text).value_or(0);
        if (max_message_size == 0 || max_message_size > max_body) {
            refuse_url(fmt::format("max_message_size must be a number of bytes from 1 to {}", max_body));
        }
    }
}

bool Settings::lends_queue_to(const driver::Address& address) const {
    return address.kind == Kind::group && !address.ephemeral && !group_queue.empty();
}

std::string Settings::queue_of(const driver::Address& address) const {
    return lends_queue_to(address) ? group_queue : address.queue_name();
}

std::optional<Error> Settings::fault_in(const driver::Address& address) const {
    if (address.kind == Kind::replies) return std::nullopt;
    for (const auto& binding : address.bindings) {
        if (binding.size() <= max_short_string && is_utf8(binding)) continue;
        return Error{ErrorCode::invalid_argument,
                     fmt::format("the binding {} must be up to 255 bytes of UTF-8", quote(clip(binding, 60)))};
    }
    if (address.kind != Kind::queue) {
        if (auto fault = fault_in_name("topic", address.name)) return fault;
    }
    return address.kind == Kind::topic ? std::nullopt : fault_in_name("queue", queue_of(address));
}

}  // namespace millrace::amqp
