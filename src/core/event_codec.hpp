#pragma once

#include <millrace/events.hpp>
#include <millrace/json.hpp>
#include <millrace/message.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace millrace::detail {

/// A message read as an event, once for all of its handlers. Its memory is reused for the thread's next message.
struct ParsedEvent {
    std::string_view name;  ///< Empty if the message is not an event, and then `fault` says why.
    std::string_view version;
    Source payload;
    std::string fault;

    // What the views point into, where that is not the message.
    JsonDocument document;
    Event owned;
};

class EventCodec {
public:
    virtual ~EventCodec() = default;

    virtual EncodedEvent encode(std::string_view name, const Body& payload, std::string_view version) const = 0;

    /// Throws for a message that is not an event.
    virtual void decode(const Message& message, ParsedEvent& event) const = 0;
};

/// `codec`, or the default one if that is null.
const EventCodec& or_default(const std::shared_ptr<const EventCodec>& codec);

}  // namespace millrace::detail
