#pragma once

#include <millrace/context.hpp>
#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/outcome.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <string_view>

namespace millrace {

/// One handler's failure on one attempt, as `App::on_error` sees it. It lasts until the hook returns.
class Failure {
public:
    Failure(std::string_view handle, std::string_view handler, const Message& message, std::string_view reason,
            const Outcome& outcome, std::exception_ptr exception)
        : handle_(handle),
          handler_(handler),
          reason_(reason),
          message_(&message),
          outcome_(&outcome),
          exception_(std::move(exception)) {}

    std::string_view handle() const noexcept { return handle_; }

    /// Empty if the message failed before any handler ran.
    std::string_view handler() const noexcept { return handler_; }

    const Message& message() const noexcept { return *message_; }
    std::string_view reason() const noexcept { return reason_; }

    /// What stands unless the hook returns another.
    const Outcome& outcome() const noexcept { return *outcome_; }

    /// Null if the handler returned its failure.
    const std::exception_ptr& exception() const noexcept { return exception_; }

private:
    std::string_view handle_, handler_, reason_;
    const Message* message_;
    const Outcome* outcome_;
    std::exception_ptr exception_;
};

/// Calls the next middleware, or the handler after the last. What the handler throws comes through it.
class MILLRACE_API Next {
public:
    Outcome operator()() const;

private:
    friend struct detail::Access;
    Next(Context& context, std::size_t depth) : context_(&context), depth_(depth) {}

    Context* context_;
    std::size_t depth_;
};

/// Wraps each call of each handler, decoding included.
using Middleware = std::function<Outcome(Context&, const Next&)>;

}  // namespace millrace
