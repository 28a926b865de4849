#pragma once

#include <deque>
#include <functional>

#include "drivers/amqp/session.hpp"

namespace millrace::amqp {

/// A channel that opens at its first request, and again at the first after it has closed. Use it only while the
/// session is open. A callback may use the channel, but not destroy it.
class Channel {
public:
    using Then = std::function<void(const Reply&)>;

    class Listener {
    public:
        /// A frame that answers no request: a message, a confirm or a cancellation.
        virtual void heard(const Frame& frame) = 0;

        /// The broker has closed the channel.
        virtual void refused(const Reply& reply) = 0;

    protected:
        ~Listener() = default;
    };

    /// With no listener, a refusal goes to the oldest open request. Either way the others get no answer.
    explicit Channel(Session& session, Listener* listener = nullptr) : session_(session), listener_(listener) {}
    ~Channel() { close(); }
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;

    /// Zero while it is closed.
    std::uint16_t number() const { return number_; }

    /// Whether any request has yet to be answered.
    bool waiting() const { return !asked_.empty(); }

    /// Requests are pipelined, and answered in order.
    void ask(const Request& request, Then then = {});

    /// For a method with no answer. It is dropped if the channel is closed.
    void tell(const Request& request);

    /// Nothing more is heard or answered.
    void close();

private:
    friend class Session;

    void receive(const Frame& frame);
    void refuse(const Reply& reply);
    void forget();

    Session& session_;
    Listener* listener_;
    std::uint16_t number_ = 0;
    std::deque<Then> asked_;
};

}  // namespace millrace::amqp
