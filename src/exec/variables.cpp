#include "exec/variables.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"

namespace millrace::child {
namespace {

// Well inside what Linux always allows, so that no message can keep a command from starting.
constexpr std::size_t largest_variable = 32 * 1024;
constexpr std::size_t largest_total = 96 * 1024;
constexpr std::size_t longest_omitted = 1024;

constexpr std::string_view header_prefix = "MILLRACE_HEADER_";

/// Where a handler has started this worker, what we inherit describes some other message.
constexpr auto described = std::to_array<std::string_view>(
    {"MILLRACE_ATTEMPT", "MILLRACE_BATCH_SIZE", "MILLRACE_CONTENT_TYPE", "MILLRACE_CORRELATION_ID", "MILLRACE_EVENT",
     "MILLRACE_EVENT_VERSION", "MILLRACE_HANDLE", "MILLRACE_HEADERS", "MILLRACE_ID", "MILLRACE_KEY", "MILLRACE_OMITTED",
     "MILLRACE_REPLY", "MILLRACE_RESULTS", "MILLRACE_ROUTING_KEY", "MILLRACE_SLOT", "MILLRACE_TIMESTAMP", "TRACEPARENT",
     "TRACESTATE"});

bool names_a_broker(std::string_view name) {
    return name == "AMQP_URL" || (name.starts_with("MILLRACE_") && name.ends_with("_URL"));
}

std::string variable_for_header(std::string_view header) {
    const auto name = std::string{header_prefix} + as_variable(header);
    // Otherwise a sender could choose the broker of any Millrace program that the child runs.
    return names_a_broker(name) ? name + '_' : name;
}

bool is_traceparent(std::string_view text) {
    return text.size() == 55 && text.find_first_not_of("0123456789abcdef-") == npos;
}

}  // namespace

Variables::Variables(std::string_view handle, int slot) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view assignment = *entry;
        const auto name = assignment.substr(0, assignment.find('='));
        if (names_a_broker(name) || name.starts_with(header_prefix) || std::ranges::count(described, name) > 0)
            continue;
        all_.emplace_back(assignment);
    }
    set("MILLRACE_HANDLE", handle);
    set("MILLRACE_SLOT", std::to_string(slot));
}

void Variables::set(std::string_view name, std::string_view value) {
    if (value.empty()) return;
    const auto size = name.size() + value.size() + 2 + sizeof(char*);
    if (value.find('\0') == npos && size <= largest_variable && added_bytes_ + size <= largest_total) {
        all_.push_back(fmt::format("{}={}", name, value));
        added_bytes_ += size;
    } else if (omitted_.size() < longest_omitted) {
        omitted_.append(omitted_.empty() ? "" : " ").append(clip(name, longest_omitted));
    }
}

void Variables::describe(const Message& message, std::string_view traceparent) {
    set("MILLRACE_ATTEMPT", std::to_string(message.attempt()));
    if (const auto time = message.timestamp()) set("MILLRACE_TIMESTAMP", format_timestamp(*time));
    if (is_traceparent(traceparent)) {
        set("TRACEPARENT", traceparent);
        set("TRACESTATE", message.header("tracestate").value_or(""));
    }
    set("MILLRACE_ID", message.id());
    set("MILLRACE_KEY", message.key());
    set("MILLRACE_CONTENT_TYPE", message.content_type());
    set("MILLRACE_ROUTING_KEY", message.routing_key());
    set("MILLRACE_CORRELATION_ID", message.correlation_id());
    set("MILLRACE_EVENT", message.event());
    set("MILLRACE_EVENT_VERSION", message.version());
    describe_headers(message.headers());
    if (!omitted_.empty()) all_.push_back("MILLRACE_OMITTED=" + omitted_);
}

void Variables::describe_headers(const Headers& headers) {
    Headers texts;
    std::set<std::string> taken;
    for (const auto& [header, value] : headers) {
        if (const auto [name, fresh] = taken.insert(variable_for_header(header)); fresh) set(*name, value);
        if (is_utf8(header) && is_utf8(value)) texts.emplace(header, value);
    }
    set("MILLRACE_HEADERS", to_json(texts));
}

}  // namespace millrace::child
