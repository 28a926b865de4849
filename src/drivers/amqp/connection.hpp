#pragma once

#include <future>
#include <optional>

#include "drivers/amqp/session.hpp"
#include "net/link.hpp"

namespace millrace::amqp {

/// A Session on a Link, for any thread but the loop's. It connects when a tenant first wants it to.
class Connection {
public:
    Connection(net::Loop& loop, net::Broker& broker, const Settings& settings);
    ~Connection();
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    /// For a tenant to use on the loop's thread.
    Session& session() { return session_; }

    void wake(net::Hurry hurry) { link_->wake(hurry); }

    /// The tenant must last until `evict` returns.
    void admit(Tenant& tenant);

    /// Blocks until the tenant has had its last call.
    void evict(Tenant& tenant);

    /// Ready once the broker has seen all that was sent, or cannot.
    std::future<void> quit();

private:
    net::Loop& loop_;
    Session session_;
    std::optional<net::Link> link_;
};

}  // namespace millrace::amqp
