#pragma once

#include <millrace/driver.hpp>

#include <chrono>
#include <optional>
#include <string>

namespace millrace::amqp {

/// Starts the name of each caller's reply queue.
inline constexpr std::string_view reply_queue_prefix = "millrace.reply.";

/// What a URL says, beside its hosts and TLS files.
struct Settings {
    /// Throws Error.
    explicit Settings(const Url& url);

    /// Whether this group reads the queue that the URL names.
    bool lends_queue_to(const driver::Address& address) const;

    std::string queue_of(const driver::Address& address) const;

    /// Why RabbitMQ can never have this address, if so.
    std::optional<Error> fault_in(const driver::Address& address) const;

    std::string user, password, vhost;
    std::string group_queue;
    bool quorum = false;  ///< The type of the queues that we create.
    std::uint8_t max_priority = 0;
    std::optional<std::uint16_t> ordered_prefetch;
    std::chrono::seconds heartbeat{15};
    std::optional<std::size_t> max_message_size;
};

}  // namespace millrace::amqp
