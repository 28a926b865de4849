#pragma once

#include <millrace/detail/body.hpp>
#include <millrace/export.hpp>
#include <millrace/time.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

namespace driver {
struct Incoming;
}
namespace detail {
struct Access;
class EventCodec;
struct ParsedEvent;
}  // namespace detail

using Headers = std::map<std::string, std::string>;

/// Why a dead letter is one.
struct DeadLetter {
    std::string reason;
    std::string handler;  ///< Those that failed, split by commas; empty if none ran.
    std::string origin;   ///< The queue that it came from.
    int attempts = 0;
    Timestamp time{};
};

/// A received message. Use it from one thread at a time. The views that it gives last as long as it does.
/// A copy is cheap and may be kept, but keeps in memory the whole batch that the message came in.
class MILLRACE_API Message {
public:
    Message(const Message& other);
    Message(Message&& other) noexcept;
    Message& operator=(const Message& other);
    Message& operator=(Message&& other) noexcept;
    ~Message();

    std::string_view body() const noexcept;

    /// Whether the body is Kafka's null, rather than merely empty.
    bool is_tombstone() const noexcept;

    /// These four are empty where the message has none.
    std::string_view key() const noexcept;
    std::string_view id() const noexcept;
    std::string_view content_type() const noexcept;
    std::string_view routing_key() const noexcept;

    /// Empty unless this is a request, or for the second, a reply.
    std::string_view reply_to() const noexcept;
    std::string_view correlation_id() const noexcept;

    int priority() const noexcept;

    /// As text, whatever type the sender gave it.
    std::optional<std::string_view> header(std::string_view name) const noexcept;

    /// The sender's headers, without Millrace's own.
    Headers headers() const;

    /// 1 at first, and one more after each failure.
    int attempt() const noexcept { return attempt_; }

    /// Empty unless this is an event in the handle's format.
    std::string_view event() const;
    std::string_view version() const;

    /// Decodes the payload of an event, or the body of any other message. If the Error that it throws leaves a
    /// handler, the message is dead-lettered at once.
    template <class T>
    T payload() const {
        return detail::decode<T>(source(true));
    }

    /// How often the broker has delivered this copy, where it counts.
    std::optional<int> deliveries() const noexcept;

    /// When this copy was published, where the broker or the sender says.
    std::optional<Timestamp> timestamp() const noexcept;

    /// Its place in the log, on a broker that has one.
    std::optional<int> partition() const noexcept;
    std::optional<std::int64_t> offset() const noexcept;

    /// Empty unless this was read from a dead-letter queue.
    std::optional<DeadLetter> dead_letter() const;

    /// One line of JSON with its id, key, attempt, headers and body, as `millrace receive --json` prints it.
    std::string to_json_line() const;

private:
    friend struct detail::Access;
    friend class BatchContext;
    friend class Context;

    struct Recycle {
        MILLRACE_API void operator()(detail::ParsedEvent* event) const noexcept;
    };

    Message() = default;
    const detail::ParsedEvent& parsed() const;
    detail::Source source(bool payload) const;

    const driver::Incoming* incoming_ = nullptr;
    std::shared_ptr<const void> storage_;
    std::shared_ptr<const detail::EventCodec> events_;  // Null for the default format.
    mutable std::unique_ptr<detail::ParsedEvent, Recycle> event_;
    int attempt_ = 1;
    bool job_ = false;
};

}  // namespace millrace
