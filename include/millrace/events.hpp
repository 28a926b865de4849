#pragma once

#include <millrace/export.hpp>
#include <millrace/message.hpp>

#include <functional>
#include <memory>
#include <string>

namespace millrace {

/// A named event, apart from any wire format.
struct Event {
    std::string name{};
    std::string payload{};  ///< As its codec wrote it.
    std::string version{};  ///< Empty if it has none.
};

/// An event as it travels.
struct EncodedEvent {
    std::string body{};
    Headers headers{};
    std::string content_type{};  ///< Default: the payload's.
};

/// How a handle's events are laid out in messages. Cheap to copy.
class MILLRACE_API EventFormat {
public:
    /// The default: a JSON object with these three members, of which the version may be missing.
    static EventFormat envelope(std::string name = "event", std::string payload = "payload",
                                std::string version = "version");

    /// The body is the payload, in any codec, and these headers hold the name and the version.
    static EventFormat header(std::string name = "event", std::string version = "version");

    /// `decode` throws for a message that is not an event. Any thread may call either.
    static EventFormat custom(std::function<EncodedEvent(const Event&)> encode,
                              std::function<Event(const Message&)> decode);

private:
    friend struct detail::Access;
    explicit EventFormat(std::shared_ptr<const detail::EventCodec> codec) : codec_(std::move(codec)) {}

    std::shared_ptr<const detail::EventCodec> codec_;
};

}  // namespace millrace
