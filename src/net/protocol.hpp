#pragma once

#include <millrace/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace millrace::net {

/// What a protocol asks of its link after a step.
struct Plan {
    Instant wake = never;    ///< Step again by then.
    Duration pace{};         ///< If not zero, gather input and unhurried wakes, and step about this often.
    bool wanted = false;     ///< Connect, if there is no connection.
    bool logged_in = false;  ///< The host has accepted us. Until then the attempt can time out and move on.
};

/// Why there is no connection.
struct Outage {
    Error error;         ///< Always retryable once the broker has been reached.
    bool never_reached;  ///< No login has ever worked, on this link or one that shares its Broker.
};

/// The conversation on a Link: bytes and the time go in, bytes come out. Every call comes on the loop's thread.
/// An Error thrown from `receive` or `step` ends the connection.
class Protocol {
public:
    /// Hold back bulk output while `output()` is this long. A step follows when it has been taken.
    static constexpr std::size_t output_limit = std::size_t{256} * 1024;

    /// A new connection is up, and `output()` is empty.
    virtual void opened(Instant now) = 0;

    /// Returns how much it used; the rest comes again with more. It must refuse a frame that is too long to keep.
    virtual std::size_t receive(std::string_view input, Instant now) = 0;

    /// Follows every other call, each `Link::wake`, and the time in the last plan, with or without a connection.
    virtual Plan step(Instant now) = 0;

    /// The connection, or an attempt at one, has ended.
    virtual void closed() = 0;

    /// Follows `closed` when a working connection was lost, or when every host has failed once more.
    virtual void down(const Outage& outage) = 0;

    /// Bytes to send. The link takes them after a step.
    virtual std::string& output() = 0;

protected:
    ~Protocol() = default;
};

}  // namespace millrace::net
