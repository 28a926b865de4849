#pragma once

#include <millrace/detail/body.hpp>
#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>
#include <millrace/outcome.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

namespace millrace {

namespace detail {
struct Attempt;

/// One handler's part in one attempt at a message: what Context and Completion share.
class MILLRACE_API Turn {
public:
    /// Fires when the worker begins to stop. To give up early, return `Outcome::release()`.
    std::stop_token stopping() const;

    /// Fires on the handle's timeout, when the broker takes the message back, and at the end of the grace period.
    /// Once a handler has asked for it and it has fired, returning nothing does not count as success.
    std::stop_token stop_token() const;

    /// Publishes to one of the app's handles or jobs without waiting. The message in hand is acked only after this one
    /// is confirmed, and is retried if this one fails.
    template <class T>
    void publish(std::string_view handle, const T& value, const PublishOptions& options = {}) const {
        send(handle, Body{value}, options);
    }

    template <class T>
    void publish_event(std::string_view handle, std::string_view event, const T& payload,
                       const EventOptions& options = {}) const {
        send_event(handle, event, Body{payload}, options);
    }

    /// Answers a request, as `publish` would send it. It does nothing if the message has no reply address.
    template <class T>
    void reply(const T& value, const PublishOptions& options = {}) const {
        send_reply(Body{value}, options);
    }

protected:
    Turn(Attempt* attempt, std::size_t handler) : attempt_(attempt), handler_(handler) {}
    Attempt& attempt() const;

    Attempt* attempt_;
    std::size_t handler_;

private:
    void send(std::string_view handle, Body&& body, const PublishOptions& options) const;
    void send_event(std::string_view handle, std::string_view event, Body&& payload, const EventOptions& options) const;
    void send_reply(Body&& body, const PublishOptions& options) const;
};
}  // namespace detail

/// The rest of a handler's work, to be finished on any thread. Until then the message stays unacked and keeps its place
/// in the window. Move-only; use it from one thread at a time. Dropped unfinished, it counts as an error.
class MILLRACE_API Completion : public detail::Turn {
public:
    Completion(Completion&& other) noexcept;
    Completion& operator=(Completion&& other) noexcept;
    ~Completion();

    /// Lasts as long as this does, unlike the handler's decoded argument.
    const Message& message() const noexcept { return message_; }

    /// Call it once.
    void complete(Outcome outcome = Outcome::ok());

private:
    friend class Context;
    Completion(std::shared_ptr<detail::Attempt> attempt, std::size_t handler);
    void drop() noexcept;
    void finish(Outcome outcome) noexcept;

    std::shared_ptr<detail::Attempt> owner_;
    Message message_;
};

/// A handler's view of its worker. It lasts until the handler returns.
class MILLRACE_API Context : public detail::Turn {
public:
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    const Message& message() const noexcept;
    std::string_view handle() const noexcept;

    /// The handler's `.name`, or else its position, such as "#2".
    std::string_view handler() const noexcept;

    /// Which of the handle's threads this is, from 0.
    int slot() const noexcept;

    /// Lets the handler return now, freeing its thread, and say later how it went.
    [[nodiscard]] Completion defer();

    /// For middleware: calls `then` with how this handler's work has ended, once its Completion or batch is over and
    /// what it published is confirmed. That is on one of the handle's threads, before the message is settled. It is
    /// dropped uncalled if the worker gives up waiting.
    void finally(std::function<void(const Outcome&)> then);

    /// For middleware: what this attempt publishes carries this W3C `traceparent`, rather than the message's own.
    void trace(std::string_view traceparent);

    /// The time, which a test harness controls.
    Timestamp now() const;

    /// The queue that the message came from, as the same name in every worker.
    std::string_view queue() const noexcept;

    /// What a handler that takes a `T` is given.
    template <class T>
    T argument() const {
        return detail::decode<T>(source());
    }

private:
    friend struct detail::Access;
    using Turn::Turn;
    detail::Source source() const;
};

}  // namespace millrace
