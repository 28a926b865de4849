#include <millrace/context.hpp>

#include "client/draft.hpp"
#include "runtime/attempt.hpp"
#include "runtime/plan.hpp"
#include "runtime/station.hpp"

namespace millrace {
namespace detail {
namespace {

std::shared_ptr<Attempt> open_part(Attempt& attempt) {
    attempt.station->change([&](Flow&) { ++attempt.open; });
    return attempt.shared_from_this();
}

void close_part(const std::shared_ptr<Attempt>& attempt, Fault fault) {
    attempt->station->change([&](Flow& flow) {
        if (!fault.outcome.is_ok()) attempt->faults.push_back(std::move(fault));
        flow.close_part(attempt);
    });
}

std::shared_ptr<Endpoint> find_handle(const Attempt& attempt, std::string_view handle) {
    const auto plan = attempt.weak_plan.lock();
    if (!plan) throw Error{ErrorCode::unavailable, "cannot publish for a worker that has ended"};
    return plan->find_handle(handle);
}

void publish_part(Attempt& attempt, std::size_t handler, Draft&& draft) {
    draft.address().send(draft.message(), Publisher::Room::wait, Publisher::Listener::ours,
                         [attempt = open_part(attempt), handler](const Error* error) {
                             close_part(attempt, error == nullptr ? Fault{handler, Outcome::ok()}
                                                                  : Fault{handler, Outcome::error(error->what()),
                                                                          std::make_exception_ptr(*error)});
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
    publish_part(attempt(), handler_, {*find_handle(attempt(), handle)->route(), body, options});
}

void Turn::send_event(std::string_view handle, std::string_view event, Body&& payload,
                      const EventOptions& options) const {
    publish_part(attempt(), handler_, {*find_handle(attempt(), handle)->route(), event, payload, options});
}

}  // namespace detail

const Message& Context::message() const noexcept { return attempt_->message; }
std::string_view Context::handle() const noexcept { return attempt_->plan->name; }
std::string_view Context::handler() const noexcept { return attempt_->plan->handlers[handler_].name; }
int Context::slot() const noexcept { return attempt_->slot; }

detail::Source Context::source() const {
    return attempt_->message.source(!attempt_->plan->handlers[handler_].event.empty());
}

Completion Context::defer() {
    attempt_->deferred = attempt_->ever_deferred = true;
    return {detail::open_part(*attempt_), handler_};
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
    detail::close_part(std::exchange(owner_, {}), {handler_, std::move(outcome)});
}

}  // namespace millrace
