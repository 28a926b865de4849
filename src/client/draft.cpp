#include "client/draft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/trace.hpp"
#include "core/access.hpp"
#include "core/event_codec.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

// These leave room on every broker for the headers that a retry or a dead letter adds.
constexpr std::size_t max_headers = 500;
constexpr std::size_t max_header_bytes = std::size_t{60} * 1024;
constexpr std::size_t max_field_bytes = 255;

std::string_view first_of(std::string_view wanted, std::string_view otherwise) {
    return wanted.empty() ? otherwise : wanted;
}

}  // namespace

Draft::Draft(const Route& route, Body& body, const PublishOptions& options)
    : route_(&route), destination_(route.target) {
    if (route.kind == HandleKind::job) body.quote_text();
    lay_out(body, options);
}

Draft::Draft(const Route& route, const Message& request, Body& body, const PublishOptions& options)
    : route_(&route), destination_(&route.connection->replies()) {
    if (options.delay > Duration{} || options.priority != 0 || !options.unique.empty() ||
        !options.routing_key.empty()) {
        refuse(ErrorCode::invalid_argument, "a reply takes no delay, priority, unique key or routing key");
    }
    lay_out(body, options);
    message_.record.routing_key = request.reply_to();
    // A JMS caller often gives none, and looks for its message's id.
    const auto correlation = first_of(request.correlation_id(), request.id());
    if (!correlation.empty()) mark(driver::headers::correlation_id, correlation);
}

void Draft::mark(std::string_view name, std::string_view value) {
    headers_.push_back({name, value});
    message_.record.headers = headers_;
}

void Draft::lay_out(Body& body, const PublishOptions& options) {
    message_ = {.record = {.body = body.bytes(),
                           .key = options.key,
                           .id = options.id,
                           .content_type = first_of(options.content_type, body.content_type()),
                           .routing_key = options.routing_key,
                           .tombstone = body.is_tombstone()},
                .delay = std::max(options.delay, Duration{})};
    add_headers(options.headers);
    Trace::add_to(headers_);
    if (const auto* forwarded = body.forwarded()) {
        message_.record.key = first_of(options.key, forwarded->key());
        add_forwarded_headers(*forwarded, options.headers.size());
    }
    add_job_options(options.priority, options.unique, options.unique_for);
    message_.record.headers = headers_;
    choose_destination(!options.routing_key.empty());
    check_limits();
}

Draft::Draft(const Route& route, std::string_view event, Body& payload, const EventOptions& options)
    : route_(&route), destination_(route.target) {
    if (event.empty()) refuse(ErrorCode::invalid_argument, "an event needs a name");
    payload.quote_text();
    auto& encoded = event_.emplace(or_default(route.events).encode(event, payload, options.version));
    encoded.headers.insert(options.headers.begin(), options.headers.end());
    message_ = {.record = {.body = encoded.body,
                           .key = options.key,
                           .id = options.id,
                           .content_type = first_of(encoded.content_type, payload.content_type()),
                           .routing_key = first_of(options.routing_key, route.kind == HandleKind::topic ? event : "")},
                .delay = std::max(options.delay, Duration{})};
    add_headers(encoded.headers);
    Trace::add_to(headers_);
    add_job_options(options.priority, options.unique, options.unique_for);
    message_.record.headers = headers_;
    choose_destination(!options.routing_key.empty());
    check_limits();
}

void Draft::add_job_options(int priority, std::string_view unique, Duration unique_for) {
    priority_ = priority;
    if (priority != 0) mark(driver::headers::priority, priority_text_ = std::to_string(priority));
    if (unique.empty()) {
        if (unique_for != Duration{}) refuse(ErrorCode::invalid_argument, "unique_for needs a unique key");
        return;
    }
    if (route_->kind == HandleKind::topic) refuse(ErrorCode::invalid_argument, "only a queue takes a unique key");
    mark(driver::headers::unique, unique);
    message_.unique_for = std::max(unique_for, Duration{});
}

void Draft::check_job_options(const driver::Capabilities& capabilities) const {
    if (message_.unique_for && !capabilities.keeps_unique) {
        refuse(ErrorCode::unsupported, "it cannot keep keys unique; give an id, and let the worker deduplicate");
    }
    if (priority_ >= capabilities.min_priority && priority_ <= capabilities.max_priority) return;
    refuse(ErrorCode::unsupported,
           capabilities.min_priority == capabilities.max_priority
               ? "it has no priorities; use a queue for each, unless the page of its driver says how to turn them on"
               : fmt::format("the priority is {}, and it takes {} to {}", priority_, capabilities.min_priority,
                             capabilities.max_priority));
}

void Draft::add_headers(const Headers& headers) {
    headers_.reserve(headers.size());
    for (const auto& [name, value] : headers) {
        if (name.empty()) refuse(ErrorCode::invalid_argument, "a header needs a name");
        if (marks::is_ours(name)) {
            refuse(ErrorCode::invalid_argument,
                   fmt::format("header {} is reserved, as are all that start with {}", quote(name), marks::prefix));
        }
        headers_.push_back({name, value});
    }
}

void Draft::add_forwarded_headers(const Message& forwarded, std::size_t given) {
    const bool traced = headers_.size() > given;
    for (const auto& header : Access::incoming(forwarded).record.headers) {
        const bool replaced =
            std::ranges::binary_search(std::span{headers_}.first(given), header.name, {}, &driver::Header::name) ||
            (traced && Trace::is_its_header(header.name));
        if (!replaced && !marks::is_ours(header.name)) headers_.push_back(header);
    }
}

void Draft::choose_destination(bool routed) {
    if (!routed) return;
    if (route_->routed_target == nullptr) refuse(ErrorCode::invalid_argument, "only a topic takes a routing key");
    destination_ = route_->routed_target;
}

void Draft::check_limits() const {
    const auto check = [this](std::string_view what, std::size_t bytes, std::size_t limit) {
        if (bytes <= limit) return;
        refuse(ErrorCode::too_large,
               fmt::format("{} is {}, and the limit is {}", what, format_bytes(bytes), format_bytes(limit)));
    };
    const auto& record = message_.record;
    check("the id", record.id.size(), max_field_bytes);
    check("the content type", record.content_type.size(), max_field_bytes);
    check("the routing key", record.routing_key.size(), max_field_bytes);
    if (headers_.size() > max_headers) {
        refuse(ErrorCode::too_large,
               fmt::format("it has {} headers, and the limit is {}", headers_.size(), max_headers));
    }
    auto bytes = record.key.size();
    for (const auto& header : headers_) {
        check("a header's name", header.name.size(), max_field_bytes);
        bytes += header.name.size() + header.value.size();
    }
    check("the size of the key and headers", bytes, max_header_bytes);
}

Publisher& Draft::address() {
    const auto& capabilities = [this]() -> const driver::Capabilities& {
        try {
            return destination_->prepare();
        } catch (const Error& error) {
            refuse(error.code(), error.what());
        }
    }();
    if (message_.record.body.size() > capabilities.max_bytes) {
        refuse(ErrorCode::too_large,
               fmt::format("the body is {}, and the limit is {}; send a reference to the data instead",
                           format_bytes(message_.record.body.size()), format_bytes(capabilities.max_bytes)));
    }
    if (message_.record.tombstone && !capabilities.is_log) refuse(ErrorCode::unsupported, "only a log has tombstones");
    check_job_options(capabilities);
    if (message_.delay > capabilities.max_delay) {
        if (capabilities.max_delay == Duration{}) refuse(ErrorCode::unsupported, "it has no delayed delivery");
        // Whoever receives it early sends it round again. The clock rounds down, so the next tick is the start.
        const auto start = route_->connection->clock().wall() + std::chrono::milliseconds{1};
        due_ = marks::write_time(marks::due_after(start, message_.delay));
        mark(marks::due, due_);
        message_.delay = capabilities.max_delay;
    }
    return destination_->publisher();
}

void Draft::refuse(ErrorCode code, const std::string& why) const {
    throw Error{code, fmt::format("cannot publish to {}: {}", destination_->label(), why)};
}

}  // namespace millrace::detail
