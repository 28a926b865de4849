#pragma once

#include <millrace/sweep.hpp>

#include <cstdint>
#include <functional>
#include <string>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// What a sweep does with each message that passes its filter. With neither `visit` nor `copy`, it removes it.
struct Chore {
    /// Looks at it, and leaves it.
    std::function<void(const Message&)> visit{};

    /// Makes what stands in for it at `to`, on `via`, with the sweep's mark. It is removed once that is confirmed.
    driver::Batch (*copy)(const Message&, std::string_view mark) = nullptr;
    Connection* via = nullptr;
    Destination* to = nullptr;
    bool replaces = false;  ///< It takes the room that its original leaves.

    /// If set, dead letters that came from any other queue are left.
    std::string origin{};
};

/// Goes through the queue that `route` reads. Blocks, throws, and says how many messages were dealt with.
std::uint64_t sweep(const Route& route, const Chore& chore, const SweepOptions& options);

/// Whether every message passes it.
bool is_empty(const Filter& filter);

/// Throws if a message that is looked at and left comes closer to being dropped.
void refuse_to_wear_out(const driver::Capabilities& capabilities);

}  // namespace millrace::detail
