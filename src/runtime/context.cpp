#include <millrace/context.hpp>

#include "client/draft.hpp"
#include "client/trace.hpp"
#include "core/refuse.hpp"
#include "runtime/parts.hpp"

namespace millrace {
namespace detail {
namespace {

std::shared_ptr<const Plan> plan_of(const Attempt& attempt) {
    auto plan = attempt.weak_plan.lock();
    if (!plan) throw Error{ErrorCode::unavailable, "cannot publish for a worker that has ended"};
    return plan;
}

/// Publishes what `make` drafts, in the handler's trace whichever thread this is.
template <class Make>
void publish_part(Attempt& attempt, std::size_t handler, Make make) {
    std::string parent;
    if (attempt.traced) attempt.station->change([&](Flow&) { parent = attempt.traceparents[handler]; });
    const Trace trace{attempt.item().record, parent};
    const auto plan = plan_of(attempt);
    Draft draft = make(*plan);
    draft.address().send(draft.take(), Publisher::Room::wait, Publisher::Listener::ours,
                         [attempt = open_part(attempt, Part::publish), handler](const Error* error) {
                             close_part(attempt, Part::publish, fault_of(handler, error));
                         });
}

}  // namespace

Attempt& Turn::attempt() const {
    if (attempt_ == nullptr) throw Error{ErrorCode::invalid_argument, "this Completion is complete already"};
    return *attempt_;
}

std::stop_token Turn::stopping() const {
    attempt().saw_stopping = true;
    return attempt_->station->stopping();
}

std::stop_token Turn::stop_token() const {
    auto& current = attempt();
    current.saw_stop_token = true;
    std::stop_token token;
    current.station->change([&](Flow&) {
        if (!current.stop_source) {
            current.stop_source.emplace();
            // Nobody has the token yet, so no callback can run under the lock.
            if (current.cancel != Cancel::none) current.stop_source->request_stop();
        }
        token = current.stop_source->get_token();
    });
    return token;
}

void Turn::send(std::string_view handle, Body&& body, const PublishOptions& options) const {
    publish_part(attempt(), handler_,
                 [&](const Plan& plan) { return Draft{*plan.find_handle(handle)->route(), body, options}; });
}

void Turn::send_event(std::string_view handle, std::string_view event, Body&& payload,
                      const EventOptions& options) const {
    publish_part(attempt(), handler_,
                 [&](const Plan& plan) { return Draft{*plan.find_handle(handle)->route(), event, payload, options}; });
}

void Turn::send_reply(Body&& body, const PublishOptions& options) const {
    const auto& request = attempt().message;
    if (request.reply_to().empty() || !plan_of(attempt())->route->source().prepare().carries_replies) return;
    publish_part(attempt(), handler_, [&](const Plan& plan) { return Draft{*plan.route, request, body, options}; });
}

}  // namespace detail

const Message& Context::message() const noexcept { return attempt_->message; }
std::string_view Context::handle() const noexcept { return attempt_->plan->name; }
std::string_view Context::handler() const noexcept { return attempt_->plan->handlers[handler_].name; }
int Context::slot() const noexcept { return attempt_->slot; }
std::string_view Context::queue() const noexcept { return attempt_->plan->queue; }
Timestamp Context::now() const { return attempt_->station->clock().wall(); }

void Context::finally(std::function<void(const Outcome&)> then) {
    if (then) attempt_->finals.emplace_back(handler_, std::move(then));
}

void Context::trace(std::string_view traceparent) {
    if (!detail::Trace::is_valid(traceparent)) refuse("a traceparent is 00-, 32 hex digits, -, 16 more, - and 2 more");
    attempt_->traced = true;
    attempt_->station->change([&](detail::Flow&) {
        detail::Trace::replace_parent(attempt_->item().record, attempt_->traceparents[handler_] = traceparent);
    });
}

detail::Source Context::source() const {
    return attempt_->message.source(!attempt_->plan->handlers[handler_].event.empty());
}

Completion Context::defer() {
    attempt_->deferred = attempt_->ever_deferred = true;
    return {detail::open_part(*attempt_, detail::Part::completion), handler_};
}

Completion::Completion(std::shared_ptr<detail::Attempt> attempt, std::size_t handler)
    : Turn(attempt.get(), handler), owner_(std::move(attempt)), message_(owner_->message) {}

Completion::Completion(Completion&& other) noexcept
    : Turn(std::exchange(other.attempt_, nullptr), other.handler_),
      owner_(std::move(other.owner_)),
      message_(std::move(other.message_)) {}

Completion& Completion::operator=(Completion&& other) noexcept {
    if (this != &other) {
        drop();
        attempt_ = std::exchange(other.attempt_, nullptr);
        handler_ = other.handler_;
        owner_ = std::move(other.owner_);
        message_ = std::move(other.message_);
    }
    return *this;
}

Completion::~Completion() { drop(); }

void Completion::complete(Outcome outcome) {
    attempt();
    finish(std::move(outcome));
}

void Completion::drop() noexcept {
    if (owner_) finish(Outcome::error("its Completion was dropped unfinished"));
}

void Completion::finish(Outcome outcome) noexcept {
    attempt_ = nullptr;
    detail::close_part(std::exchange(owner_, {}), detail::Part::completion, {handler_, std::move(outcome)});
}

}  // namespace millrace
