#pragma once

// Between a record and the headers that ActiveMQ understands.

#include <millrace/driver.hpp>

#include <string>
#include <vector>

#include "core/arena.hpp"
#include "drivers/stomp/frame.hpp"

namespace millrace::stomp {

/// Appends what follows the destination in a SEND: the other headers, the body and the frame's end.
/// Throws Error for what the broker would refuse or alter, and may then have appended a part.
void put_message(std::string& out, const driver::Outgoing& message, bool as_text);

/// How the broker knows a delivery.
struct Names {
    std::string_view ack{}, message_id{};  ///< Escaped.
    bool opaque = false;  ///< It may be a JMS map, object or stream, whose body the broker leaves out of the frame.
};

class MessageReader {
public:
    /// Reads a MESSAGE. All that the results view is in `arena`.
    driver::Incoming read(const Frame& frame, Arena& arena, Names& names);

private:
    std::string_view keep_text(std::string_view escaped, Arena& arena);

    // Kept for their capacity.
    std::string text_, native_;
    std::vector<driver::Header> headers_;
};

}  // namespace millrace::stomp
