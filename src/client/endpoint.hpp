#pragma once

#include <millrace/driver.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/connection.hpp"

namespace millrace::detail {

enum class HandleKind { queue, topic, job };

/// Where a handle's messages go and come from, and how they are read.
struct Route {
    /// Throws Error for a name or option that makes no sense. `given.destination` must be filled in.
    Route(std::shared_ptr<Connection> via, HandleKind handle_kind, HandleOptions given);

    bool readable() const { return source_ != nullptr; }

    /// The queue that consumers read. Throws for a topic that has no group.
    Destination& source() const;
    Destination& dead_letters() const;

    /// The route of a handle to those dead letters.
    Route of_dead_letters() const;

    /// Shows nothing until it is pointed at a delivery.
    Message blank_message() const;

    std::shared_ptr<Connection> connection;
    HandleKind kind;
    HandleOptions options;
    std::shared_ptr<const EventCodec> events;
    Destination* target = nullptr;

    /// The target again, for a message with a routing key: a topic made for one lets its groups filter.
    Destination* routed_target = nullptr;

    /// It leads to another route's dead letters, whose queue may not have been made yet.
    bool implied = false;

private:
    Destination* source_ = nullptr;
    Destination* dead_letters_ = nullptr;
};

/// What the copies of one handle share. The route is worked out at first use, because flags, the environment and a
/// test harness all have their say after the handle was made. Any thread may use it.
class Endpoint {
public:
    using Resolver = std::function<std::shared_ptr<const Route>()>;

    Endpoint(std::string name, HandleKind kind, Resolver resolver)
        : name_(std::move(name)), kind_(kind), resolver_(std::move(resolver)) {}

    const std::string& name() const { return name_; }
    HandleKind kind() const { return kind_; }

    /// Throws what the resolver does. The result lasts as long as this.
    const std::shared_ptr<const Route>& route();

    /// Takes effect for the calls that follow.
    void reroute(Resolver resolver);

private:
    const std::string name_;
    const HandleKind kind_;
    std::atomic<const std::shared_ptr<const Route>*> current_ = nullptr;

    std::recursive_mutex mutex_;  // A resolver may log, and a logger may publish.
    Resolver resolver_;
    std::vector<std::unique_ptr<std::shared_ptr<const Route>>> routes_;  // Old ones stay: a caller may be using one.
};

}  // namespace millrace::detail
