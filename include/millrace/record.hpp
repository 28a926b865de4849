#pragma once

// A message as it passes between a driver and the rest of Millrace.

#include <millrace/time.hpp>

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace millrace::driver {

/// What only one kind of broker understands, carried from a delivery to its retry or dead copy. The first byte names
/// the driver that wrote it, and any other driver ignores it.
using Native = std::string_view;

struct Header {
    std::string_view name{};
    std::string_view value{};  ///< As text, whatever type the broker gave it.
    Native native{};           ///< The typed value, where it is not plain text.
};

/// Headers that a driver acts on where its `Capabilities` say so, and otherwise carries like any other. One whose
/// broker has fields for them translates in both directions.
namespace headers {
inline constexpr std::string_view reply_to = "millrace-reply-to";
inline constexpr std::string_view correlation_id = "millrace-correlation-id";
inline constexpr std::string_view priority = "millrace-priority";  ///< A whole number. Higher goes first; none is 0.
inline constexpr std::string_view unique = "millrace-unique";      ///< A key that its queue holds until it is acked.
}  // namespace headers

/// A message, in either direction. An empty view is an absent field.
struct Record {
    std::string_view body{}, key{}, id{}, content_type{}, routing_key{};
    std::span<const Header> headers{};
    Native native{};         ///< The broker's other fields. A copy keeps them, but for expiry, identity and routing.
    bool tombstone = false;  ///< The body is null rather than empty. Only in a log.
};

/// Names one delivery until it is settled; a redelivery may have the same. A driver starts a new epoch when it loses
/// what it holds, and ignores tokens from an older one.
struct Token {
    std::uint32_t epoch = 0;
    std::uint32_t lane = 0;  ///< The partition, where there are any.
    std::uint64_t sequence = 0;

    friend auto operator<=>(const Token&, const Token&) = default;
};

struct Incoming {
    Record record{};
    Token token{};
    std::uint32_t deliveries = 0;  ///< The broker's count, this one included; 0 if it does not say.
    Timestamp timestamp{};         ///< When it was published; the epoch if the broker does not say.
    bool in_log = false;           ///< The token's lane and sequence are its partition and offset.
};

/// Deliveries in queue order. `storage` owns `items` and all that they view, and may outlive the driver.
struct Batch {
    std::span<const Incoming> items{};
    std::shared_ptr<const void> storage{};
};

}  // namespace millrace::driver
