#include <millrace/error.hpp>
#include <millrace/url.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace {
namespace {

std::string decode(std::string_view text) {
    std::string out;
    for (auto percent = text.find('%'); percent != npos; percent = text.find('%')) {
        const auto digits = text.substr(percent + 1, 2);
        unsigned char byte = 0;
        const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
        if (result.ptr - digits.data() != 2 || byte == 0) {
            refuse_url("a % must start an escape such as %2F; write a plain % as %25");
        }
        out.append(text.substr(0, percent)).push_back(static_cast<char>(byte));
        text.remove_prefix(percent + 3);
    }
    return out.append(text);
}

Url::Host parse_host(std::string_view text) {
    const bool bracketed = text.starts_with('[');
    const auto end = bracketed ? text.find(']') : text.find(':');
    if (bracketed && end == npos) refuse_url("an IPv6 address lacks its closing ]");
    Url::Host host{decode(bracketed ? text.substr(1, end - 1) : text.substr(0, end)), {}};
    if (host.name.empty()) refuse_url("a host name is empty");
    if (host.name.find(' ') != npos) refuse_url("a host name holds a space");
    const auto rest = text.substr(std::min(bracketed ? end + 1 : end, text.size()));
    if (rest.empty()) return host;
    if (rest.starts_with(':')) host.port = parse_number<std::uint16_t>(rest.substr(1));
    if (host.port.value_or(0) == 0) refuse_url("a port must be a number from 1 to 65535");
    return host;
}

void parse_authority(std::string_view text, Url& url) {
    if (const auto at = text.rfind('@'); at != npos) {
        const auto login = text.substr(0, at);
        const auto colon = login.find(':');
        url.user = decode(login.substr(0, colon));
        if (colon != npos) url.password = decode(login.substr(colon + 1));
        text.remove_prefix(at + 1);
    }
    for (const auto host : split(text, ',')) url.hosts.push_back(parse_host(trim(host)));
}

void parse_query(std::string_view text, Url& url) {
    for (const auto pair : split(text, '&')) {
        if (pair.empty()) continue;
        const auto equals = pair.find('=');
        if (equals == npos) refuse_url("each parameter must be NAME=VALUE");
        if (!url.parameters.emplace(lower(decode(pair.substr(0, equals))), decode(pair.substr(equals + 1))).second) {
            refuse_url("a parameter is given twice");
        }
    }
}

// In "amqp://user:12/34@host" the start of the password would pass for a port, and the rest would be logged as a path.
bool has_unescaped_password(std::string_view text, std::size_t authority_end) {
    const auto authority = text.substr(0, authority_end);
    if (authority_end == npos || authority.find(':') == npos) return false;
    const auto rest = text.substr(authority_end);
    // A parameter's value may hold an @, as a user name does.
    return rest.substr(0, rest.find('=', rest.find('?'))).find('@') != npos;
}

}  // namespace

Url Url::parse(std::string_view text) {
    text = trim(text);
    if (text.empty()) refuse_url("it is empty");
    if (printable(text) != text) refuse_url("it holds a control character");
    Url url;
    const auto colon = text.find(':');
    url.scheme = lower(text.substr(0, colon));
    if (colon == 0 || colon == npos || url.scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-") != npos) {
        refuse_url("it must start with a scheme, as in sqlite:jobs.db or amqp://host");
    }
    text.remove_prefix(colon + 1);
    if (text.starts_with("//")) {
        text.remove_prefix(2);
        const auto end = text.find_first_of("/?");
        if (has_unescaped_password(text, end))
            refuse_url("in a password or path, write / as %2F, ? as %3F and @ as %40");
        parse_authority(text.substr(0, end), url);
        text.remove_prefix(std::min(end, text.size()));
    }
    const auto question = text.find('?');
    if (const auto path = text.substr(0, question); path.find('@', path.find(':')) != npos) {
        refuse_url("a login needs two slashes before it, as in amqp://user:password@host; in a path, write @ as %40");
    }
    url.path = decode(text.substr(0, question));
    if (question != npos) parse_query(text.substr(question + 1), url);
    return url;
}

std::optional<std::string_view> Url::parameter(std::string_view name) const {
    const auto found = parameters.find(name);
    if (found == parameters.end()) return std::nullopt;
    return found->second;
}

void Url::allow_only(std::vector<std::string_view> known) const {
    known.insert(known.end(), {"declare", "publish_timeout"});
    for (const auto& [name, value] : parameters) {
        if (std::ranges::find(known, name) == known.end())
            refuse_url(unknown_choice(scheme + " parameter", name, known));
    }
}

std::string Url::redacted() const {
    auto text = scheme + ':';
    if (!hosts.empty()) text += user ? fmt::format("//{}@", *user) : "//";
    for (const auto& host : hosts) {
        if (&host != hosts.data()) text += ',';
        text += host.name.find(':') == npos ? host.name : fmt::format("[{}]", host.name);
        if (host.port) text += fmt::format(":{}", *host.port);
    }
    return printable(text + path);
}

}  // namespace millrace
