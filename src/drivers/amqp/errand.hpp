#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drivers/amqp/channel.hpp"

namespace millrace::amqp {

/// The broker's refusal, in its own words.
Error error_of(const Reply& reply);

/// A short conversation about queues and exchanges. It has a channel to itself, since each refusal closes one.
/// It starts when it is made, and its owner discards it if the connection goes.
class Errand {
public:
    virtual ~Errand() = default;

    bool done() const { return done_; }
    const std::optional<Error>& error() const { return error_; }

protected:
    using Next = std::function<void()>;

    explicit Errand(Session& session) : session_(session), channel_(session) {}

    /// `then` gets a refusal too.
    void ask(const Request& request, Channel::Then then) { channel_.ask(request, std::move(then)); }

    /// Sends them all at once. Any refusal fails the errand.
    void run(const std::vector<Request>& requests, const Next& next);

    void finish();
    void fail(const Error& error);

    Session& session_;

private:
    Channel channel_;
    bool done_ = false;
    std::optional<Error> error_;
};

}  // namespace millrace::amqp
