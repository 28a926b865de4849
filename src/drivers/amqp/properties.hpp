#pragma once

// The mapping between a Record and a message's properties. docs/drivers/amqp.md writes it down.

#include <millrace/driver.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "core/arena.hpp"

namespace millrace::amqp {

/// Starts this driver's native data: in a Record all the properties as they came, and in a Header one Field.
inline constexpr char native_mark = 'A';

/// Appends the properties of a persistent message. `route` holds further entries of its header table.
/// It is stamped with `now`, unless it is a copy of one that has a time.
/// Throws Error for what AMQP cannot carry, and `out` then ends in part of them.
void put_properties(std::string& out, const driver::Record& record, std::string_view route, Timestamp now);

/// What a delivery says beside its properties.
struct Envelope {
    std::string_view routing_key{};
    bool direct = false;  ///< It came through the default exchange, so the key is only the queue's name.
    bool redelivered = false;
};

/// Fills in all of `incoming` but the token, body and headers, and appends the headers. `native` is the mark and then
/// the properties. The results view that, or `arena`. It throws nothing for damaged ones, but stops at the damage.
void read_properties(std::string_view native, const Envelope& envelope, driver::Incoming& incoming,
                     std::vector<driver::Header>& headers, Arena& arena);

}  // namespace millrace::amqp
