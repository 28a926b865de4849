#include "core/event_codec.hpp"

#include <fmt/core.h>

#include "core/body.hpp"
#include "core/text.hpp"

namespace millrace {
namespace detail {
namespace {

class EnvelopeCodec final : public EventCodec {
public:
    EnvelopeCodec(std::string name, std::string payload, std::string version)
        : name_(std::move(name)), payload_(std::move(payload)), version_(std::move(version)) {}

    EncodedEvent encode(std::string_view name, const Body& payload, std::string_view version) const override {
        // A forwarded body is not ours, and one that is not JSON could write members of its own into the envelope.
        const bool ours = payload.forwarded() == nullptr && payload.content_type() == "application/json";
        if (!ours && !is_json(payload.bytes())) {
            throw Error{ErrorCode::invalid_argument,
                        "the payload of an event in an envelope must be JSON; use EventFormat::header() for others"};
        }
        std::string body;
        body.reserve(payload.bytes().size() + name.size() + version.size() + 64);
        append_json(open_member(body, '{', name_), name);
        open_member(body, ',', payload_) += without_line_marks(payload.bytes());
        if (!version.empty()) append_json(open_member(body, ',', version_), version);
        body += '}';
        return {.body = std::move(body), .content_type = "application/json"};
    }

    void decode(const Message& message, ParsedEvent& event) const override {
        event.document.parse(message.body());
        const auto root = event.document.root();
        if (!root.is_object()) throw Undecodable{"$: expected object"};
        const auto name = root.find(name_);
        if (!name || !name->is_string()) throw Undecodable{fmt::format("$.{}: expected string", name_)};
        event.payload.json = root.find(payload_);
        if (!event.payload.json) throw Undecodable{fmt::format("$.{}: missing", payload_)};
        if (const auto version = root.find(version_); version && version->is_string()) {
            event.version = version->as_string();
        } else if (version && !version->is_null()) {
            event.version = event.owned.version = version->dump();
        }
        event.name = name->as_string();
    }

private:
    static std::string& open_member(std::string& body, char before, const std::string& member) {
        append_json(body += before, member);
        return body += ':';
    }

    std::string name_, payload_, version_;
};

class HeaderCodec final : public EventCodec {
public:
    HeaderCodec(std::string name, std::string version) : name_(std::move(name)), version_(std::move(version)) {}

    EncodedEvent encode(std::string_view name, const Body& payload, std::string_view version) const override {
        EncodedEvent encoded{.body = std::string{payload.bytes()}};
        encoded.headers.emplace(name_, name);
        if (!version.empty()) encoded.headers.emplace(version_, version);
        return encoded;
    }

    void decode(const Message& message, ParsedEvent& event) const override {
        const auto name = message.header(name_);
        if (!name) throw Undecodable{fmt::format("it has no {} header", quote(name_))};
        event.payload = {.bytes = message.body(), .quoted_text = may_be_json(message.content_type())};
        event.version = message.header(version_).value_or("");
        event.name = *name;
    }

private:
    std::string name_, version_;
};

class CustomCodec final : public EventCodec {
public:
    CustomCodec(std::function<EncodedEvent(const Event&)> encode, std::function<Event(const Message&)> decode)
        : encode_(std::move(encode)), decode_(std::move(decode)) {}

    EncodedEvent encode(std::string_view name, const Body& payload, std::string_view version) const override {
        return encode_({std::string{name}, std::string{payload.bytes()}, std::string{version}});
    }

    void decode(const Message& message, ParsedEvent& event) const override {
        event.owned = decode_(message);
        event.payload = {.bytes = event.owned.payload, .quoted_text = true};
        event.version = event.owned.version;
        event.name = event.owned.name;
    }

private:
    std::function<EncodedEvent(const Event&)> encode_;
    std::function<Event(const Message&)> decode_;
};

}  // namespace

const EventCodec& or_default(const std::shared_ptr<const EventCodec>& codec) {
    // Never destroyed: a worker may still be running while the program's statics go.
    static const auto* const envelope = new EnvelopeCodec{"event", "payload", "version"};
    return codec ? *codec : *envelope;
}

}  // namespace detail

EventFormat EventFormat::envelope(std::string name, std::string payload, std::string version) {
    return EventFormat{
        std::make_shared<detail::EnvelopeCodec>(std::move(name), std::move(payload), std::move(version))};
}

EventFormat EventFormat::header(std::string name, std::string version) {
    return EventFormat{std::make_shared<detail::HeaderCodec>(std::move(name), std::move(version))};
}

EventFormat EventFormat::custom(std::function<EncodedEvent(const Event&)> encode,
                                std::function<Event(const Message&)> decode) {
    return EventFormat{std::make_shared<detail::CustomCodec>(std::move(encode), std::move(decode))};
}

}  // namespace millrace
