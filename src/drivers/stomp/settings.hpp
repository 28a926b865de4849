#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace millrace::stomp {

/// What an address is on ActiveMQ.
struct Destination {
    enum class Kind : std::uint8_t {
        queue,
        topic,    ///< Only sent to.
        durable,  ///< A group's subscription to a plain topic, which collects while the group is away.
        passing,  ///< A subscription that ends with its connection.
        replies,  ///< Read, it is a temporary queue. Each message that is sent names its own.
    };

    bool is_subscription() const { return kind == Kind::durable || kind == Kind::passing; }

    /// For the log.
    std::string describe() const;

    /// The value of a `destination` header.
    std::string path() const;

    Kind kind = Kind::queue;
    std::string name{};
    std::string client_id{};  ///< Names a durable subscription. The broker lets one connection at a time use it.
};

/// How others reach the first temporary queue of a connection, given the `session` of its login.
std::string reply_address_of(std::string_view session);

/// A destination, or why an address has none.
struct Place {
    Destination destination{};
    std::optional<Error> fault{};
};

/// What a URL says, apart from where to connect.
struct Settings {
    /// Throws Error.
    explicit Settings(const Url& url);

    /// Throws Error for a name that ActiveMQ would take for something else.
    Destination destination_of(const driver::Address& address) const;

    /// The same, for calls that may not throw.
    Place place_of(const driver::Address& address) const;

    /// The `destination` header for a reply. Empty if no caller could have that address.
    /// Throws Error if the reply might create it, and the URL does not allow that.
    std::string path_of_caller(std::string_view address) const;

    std::string host, user, password;
    std::string group_queue;
    Duration heartbeat = std::chrono::seconds{10};
    std::size_t max_message_size;
    std::size_t transaction_size = 1000;
    bool sends_text = false, prioritized = false, named_replies = false;
};

}  // namespace millrace::stomp
