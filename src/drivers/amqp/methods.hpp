#pragma once

// The methods that carry no message, encoded and decoded by rabbitmq-c. Callers have checked the length of each name.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "drivers/amqp/wire.hpp"

namespace millrace::amqp {

/// The payload of a method frame.
struct Request {
    std::string payload;
};

struct Argument {
    std::string name;
    std::variant<std::string, std::int64_t> value;
};
using Arguments = std::vector<Argument>;

/// The broker's answer to a request. It refuses one by closing the channel.
struct Reply {
    enum Code : std::uint16_t {
        ok = 0,
        access_refused = 403,
        not_found = 404,
        resource_locked = 405,
        precondition_failed = 406,
        channel_error = 504,
        not_allowed = 530,
    };

    bool says(std::string_view words) const { return text.find(words) != std::string::npos; }

    /// A queue on a node that is down is `not_found` too, but not missing.
    bool missing() const { return code == not_found && text.starts_with("NOT_FOUND - no "); }

    Code code = ok;
    std::string text{};          ///< Printable. The broker cuts it at 255 bytes.
    std::uint32_t messages = 0;  ///< How many are ready, after a queue's declaration.
    std::uint32_t consumers = 0;
};

struct Tuning {
    std::uint16_t channel_max = 0;
    std::uint32_t frame_max = 0;
    std::uint16_t heartbeat = 0;
};

// These throw Error for a malformed frame.
int read_major_version(const Frame& start);
Tuning read_tuning(const Frame& tune);
Reply read_reply(const Frame& frame);

namespace request {

Request log_in(std::string_view user, std::string_view password);
Request tune(const Tuning& tuning);
Request open_connection(std::string_view vhost);
Request close_connection();

Request open_channel();
Request close_channel();
Request channel_closed();
Request confirm_publishes();

Request find_exchange(std::string_view name);
Request declare_exchange(std::string_view name, std::string_view type);
Request bind_exchange(std::string_view name, std::string_view source, const Arguments& arguments);

Request find_queue(std::string_view name);
Request declare_queue(std::string_view name, const Arguments& arguments);
Request declare_exclusive_queue(std::string_view name, const Arguments& arguments);
Request delete_queue(std::string_view name);
/// Refused if it has messages or consumers.
Request delete_idle_queue(std::string_view name);
Request bind_queue(std::string_view name, std::string_view source, std::string_view key, const Arguments& arguments);

Request prefetch(std::uint16_t messages);
Request consume(std::string_view queue, std::string_view tag, const Arguments& arguments);
Request cancel(std::string_view tag);
Request ack(std::uint64_t tag, bool multiple);
Request requeue(std::uint64_t tag, bool multiple);

}  // namespace request
}  // namespace millrace::amqp
