#pragma once

#include <millrace/message.hpp>
#include <millrace/record.hpp>

#include <memory>
#include <utility>

namespace millrace::detail {

/// The one friend of the public classes, through which the library builds them and reads their state.
struct Access {
    template <class T, class... Arguments>
    static T make(Arguments&&... arguments) {
        return T(std::forward<Arguments>(arguments)...);
    }

    static auto& endpoint(auto& handle) { return handle.endpoint_; }
    static auto& registry(auto& app) { return app.registry_; }
    static auto& codec(auto& format) { return format.codec_; }
    static auto& attempt(auto& context) { return *context.attempt_; }
    static auto handler(auto& context) { return context.handler_; }

    static void send(const auto& handle, Body&& body, const auto& options) { handle.send(std::move(body), options); }

    /// A message that shows nothing yet, and reads its events and strings as one handle does.
    static Message blank(std::shared_ptr<const EventCodec> events, bool job) {
        Message message;
        message.events_ = std::move(events);
        message.job_ = job;
        return message;
    }

    /// Points `message` at a delivery, or with null lets go of the last.
    static void show(Message& message, const driver::Incoming* incoming, std::shared_ptr<const void> storage) {
        message.incoming_ = incoming;
        message.storage_ = std::move(storage);
        message.event_.reset();
    }

    static std::shared_ptr<const void> take_storage(Message& message) { return std::move(message.storage_); }
    static void set_attempt(Message& message, int attempt) { message.attempt_ = attempt; }
    static const driver::Incoming& incoming(const Message& message) { return *message.incoming_; }
    static const ParsedEvent& event(const Message& message) { return message.parsed(); }
};

}  // namespace millrace::detail
