#include "client/request.hpp"

#include <millrace/handle.hpp>

#include <fmt/core.h>

#include "client/draft.hpp"
#include "core/access.hpp"
#include "core/marks.hpp"
#include "core/reason.hpp"
#include "core/text.hpp"

namespace millrace {
namespace detail {

Request::Request(const Route& route, Body& body, Duration timeout, const PublishOptions& options)
    : route_(&route), timeout_(timeout), deadline_(deadline_in(timeout)) {
    Draft draft{route, body, options};
    const auto context = [&] { return "cannot make a request of " + draft.destination().label(); };
    try {
        if (timeout <= Duration{}) throw Error{ErrorCode::invalid_argument, "the timeout must be above 0"};
        if (!draft.destination().prepare(deadline_).carries_replies) {
            throw Error{ErrorCode::unsupported,
                        "this broker would never remove the reply queue of a caller that crashed; have the handler "
                        "publish its answer to a queue of the caller's"};
        }
    } catch (const Error& error) {
        throw error.with_context(context());
    }
    auto& publisher = draft.address();
    try {
        replies_ = &route.connection->reply_queue();
        call_ = replies_->open(deadline_);
    } catch (const Error& error) {
        throw error.with_context(context());
    }
    draft.mark(driver::headers::reply_to, call_->reply_to);
    draft.mark(driver::headers::correlation_id, call_->correlation_id);
    publisher.send(draft.take(), Publisher::Room::overdraw, Publisher::Listener::ours,
                   [replies = replies_, call = call_](const Error* error) {
                       if (error != nullptr) replies->fail(*call, *error);
                   });
}

Request::~Request() { replies_->close(*call_); }

Message Request::reply() const {
    replies_->wait(*call_, deadline_);
    return reply_now();
}

Message Request::reply_now() const {
    const auto& queue = route_->target->label();
    if (!answered()) {
        throw Error{ErrorCode::timeout, fmt::format("no reply came from {} within {}; the request may still be handled",
                                                    queue, format_duration(timeout_))}
            .with_unknown_outcome();
    }
    if (!call_->reply) throw Error{call_->error.value()};
    auto message = Access::blank(nullptr, false);
    Access::show(message, call_->reply->items.data(), call_->reply->storage);
    if (const auto reason = message.header(marks::error)) {
        throw Error{ErrorCode::handler_failed, fmt::format("a request to {} failed: {}", queue, printable(*reason))};
    }
    return message;
}

void reply_with_error(const Route& route, const Message& request, std::string_view reason) {
    const auto text = marks::write_reason(reason);
    Body body{text};
    Draft draft{route, request, body, {}};
    draft.mark(marks::error, text);
    draft.destination().publisher().send(draft.take(), Publisher::Room::overdraw, Publisher::Listener::ours,
                                         [](const Error*) {});
}

}  // namespace detail

Message Handle::send_request(detail::Body&& body, Duration timeout, const PublishOptions& options) const {
    return detail::Request{*endpoint_->route(), body, timeout, options}.reply();
}

}  // namespace millrace
