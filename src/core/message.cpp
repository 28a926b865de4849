#include <millrace/message.hpp>
#include <millrace/record.hpp>

#include <new>

#include "core/body.hpp"
#include "core/event_codec.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"
#include "core/thread_spare.hpp"

namespace millrace {
namespace {

using SpareEvent = std::unique_ptr<detail::ParsedEvent>;

detail::ParsedEvent* fresh_event() {
    auto* spare = thread_spare<SpareEvent>();
    auto* event = spare != nullptr && *spare ? spare->release() : new detail::ParsedEvent;
    event->name = event->version = {};
    event->payload = {};
    return event;
}

}  // namespace

void Message::Recycle::operator()(detail::ParsedEvent* event) const noexcept {
    SpareEvent owned{event};
    owned->document.clear();
    owned->owned = {};
    if (auto* spare = thread_spare<SpareEvent>()) spare->swap(owned);
}

Message::Message(const Message& other)
    : incoming_(other.incoming_),
      storage_(other.storage_),
      events_(other.events_),
      attempt_(other.attempt_),
      job_(other.job_) {}

Message::Message(Message&& other) noexcept = default;
Message& Message::operator=(const Message& other) {
    if (this != &other) *this = Message{other};
    return *this;
}
Message& Message::operator=(Message&& other) noexcept = default;
Message::~Message() = default;

std::string_view Message::body() const noexcept { return incoming_->record.body; }
bool Message::is_tombstone() const noexcept { return incoming_->record.tombstone; }
std::string_view Message::key() const noexcept { return incoming_->record.key; }
std::string_view Message::id() const noexcept { return incoming_->record.id; }
std::string_view Message::content_type() const noexcept { return incoming_->record.content_type; }

std::string_view Message::routing_key() const noexcept {
    return header(marks::routing_key).value_or(incoming_->record.routing_key);
}

std::string_view Message::reply_to() const noexcept { return header(driver::headers::reply_to).value_or(""); }

std::string_view Message::correlation_id() const noexcept {
    return header(driver::headers::correlation_id).value_or("");
}

int Message::priority() const noexcept { return marks::priority_of(incoming_->record); }

std::optional<std::string_view> Message::header(std::string_view name) const noexcept {
    for (const auto& header : incoming_->record.headers) {
        if (header.name == name) return header.value;
    }
    return std::nullopt;
}

Headers Message::headers() const {
    Headers headers;
    for (const auto& header : incoming_->record.headers) {
        if (!marks::is_ours(header.name)) headers.emplace(header.name, header.value);
    }
    return headers;
}

std::string_view Message::event() const { return parsed().name; }
std::string_view Message::version() const { return parsed().name.empty() ? std::string_view{} : parsed().version; }

std::optional<int> Message::deliveries() const noexcept {
    if (incoming_->deliveries == 0) return std::nullopt;
    return static_cast<int>(incoming_->deliveries);
}

std::optional<Timestamp> Message::timestamp() const noexcept {
    if (incoming_->timestamp == Timestamp{}) return std::nullopt;
    return incoming_->timestamp;
}

std::optional<int> Message::partition() const noexcept {
    if (!incoming_->in_log) return std::nullopt;
    return static_cast<int>(incoming_->token.lane);
}

std::optional<std::int64_t> Message::offset() const noexcept {
    if (!incoming_->in_log) return std::nullopt;
    return static_cast<std::int64_t>(incoming_->token.sequence);
}

std::optional<DeadLetter> Message::dead_letter() const {
    if (!header(marks::failed_at)) return std::nullopt;
    const auto text = [this](std::string_view name) { return std::string{header(name).value_or("")}; };
    return DeadLetter{.reason = text(marks::reason),
                      .handler = text(marks::handler),
                      .origin = text(marks::origin),
                      .attempts = parse_number<int>(text(marks::attempts)).value_or(0),
                      .time = marks::parse_time(text(marks::failed_at)).value_or(Timestamp{})};
}

const detail::ParsedEvent& Message::parsed() const {
    if (event_) return *event_;
    // Set first, so that a custom format which calls payload() on this message gets the body.
    event_.reset(fresh_event());
    try {
        detail::or_default(events_).decode(*this, *event_);
        if (event_->name.empty()) event_->fault = "its name is empty";
    } catch (const std::bad_alloc&) {
        event_.reset();
        throw;
    } catch (...) {
        event_->fault = describe(std::current_exception());
    }
    return *event_;
}

detail::Source Message::source(bool payload) const {
    auto source = payload && !parsed().name.empty()
                      ? parsed().payload
                      : detail::Source{.bytes = body(), .quoted_text = job_ && detail::may_be_json(content_type())};
    source.owner = incoming_;
    return source;
}

}  // namespace millrace
