#include "drivers/stomp/message.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "drivers/stomp/java_text.hpp"

namespace millrace::stomp {
namespace {

using namespace std::string_view_literals;

// ActiveMQ drops the connection past these.
constexpr std::size_t max_line = std::size_t{10} * 1024;
constexpr std::size_t max_headers = 980;

/// `Record::native` is one of these marks, and then header lines that are ready to send.
constexpr std::string_view bytes_mark = "Sb", text_mark = "St", java_mark = "Sj";

/// Goes before the name of a user's header that would otherwise mean something to the broker or to us.
constexpr std::string_view disguise = "millrace-header-";

/// JMS priorities run from 0 to 9, and ours count from its default.
constexpr int usual_priority = 4, top_priority = 9;

enum class Role : std::uint8_t {
    user,
    broker,   ///< Not shown, and shed by a copy.
    carried,  ///< Not shown, and kept by a copy.
    reply_to,
    correlation_id,
    priority,
    jms_type,
    ack,
    message_id,
    timestamp,
    content_type,
    key,
    id,
    routing_key,
};

/// The most common come first.
constexpr std::array<std::pair<std::string_view, Role>, 27> roles{{
    {"ack", Role::ack},
    {"message-id", Role::message_id},
    {"timestamp", Role::timestamp},
    {"priority", Role::priority},
    {"destination", Role::broker},
    {"subscription", Role::broker},
    {"expires", Role::broker},
    {"persistent", Role::broker},
    {"content-length", Role::broker},
    {"content-type", Role::content_type},
    {"millrace-key", Role::key},
    {"millrace-id", Role::id},
    {"millrace-route", Role::routing_key},
    {"correlation-id", Role::correlation_id},
    {"reply-to", Role::reply_to},
    {"type", Role::carried},
    {"redelivered", Role::broker},
    {"scheduledJobId", Role::broker},
    {"original-destination", Role::broker},
    {"originalExpiration", Role::broker},
    {"transaction", Role::broker},
    {"receipt", Role::broker},
    {"receipt-id", Role::broker},
    {"browser", Role::broker},
    {"amq-msg-type", Role::jms_type},
    {"transformation", Role::broker},
    {"transformation-error", Role::broker},
}};

Role role_of(std::string_view name) {
    for (const auto& [known, role] : roles) {
        if (known == name) return role;
    }
    return name.starts_with("JMSX") || name.starts_with("AMQ_SCHEDULE") ? Role::broker : Role::user;
}

bool needs_disguise(std::string_view name) {
    return role_of(name) != Role::user || name.starts_with("JMS") || name.starts_with(disguise);
}

/// Empty unless the header is a priority that JMS has.
std::optional<int> jms_priority_of(const driver::Header& header) {
    if (header.name != driver::headers::priority) return std::nullopt;
    const int ours = parse_number<std::int8_t>(header.value).value_or(0);
    const int theirs = usual_priority + ours;
    if (ours == 0 || theirs < 0 || theirs > top_priority || std::to_string(ours) != header.value) return std::nullopt;
    return theirs;
}

class HeaderWriter {
public:
    /// What came from this broker is text that it has already passed on, so only its size is checked.
    HeaderWriter(std::string& out, bool is_copy) : out_(out), is_copy_(is_copy) {}

    void put(std::string_view prefix, std::string_view name, std::string_view value) {
        if (!is_copy_ && !(is_text(name) && is_text(value))) {
            throw Error{ErrorCode::invalid_argument,
                        fmt::format("header {} must be UTF-8 text without NUL on ActiveMQ", quote(name))};
        }
        const auto start = out_.size();
        append_escaped(out_.append(prefix), name);
        append_escaped(out_ += ':', value);
        if (const auto size = out_.size() - start; size > max_line) {
            throw Error{ErrorCode::too_large,
                        fmt::format("header {} is {}, and ActiveMQ allows {}", quote(clip(name, 80)),
                                    format_bytes(size), format_bytes(max_line))};
        }
        out_ += '\n';
    }

    void put(const driver::Header& header) {
        if (header.name == driver::headers::reply_to) {
            put("", "reply-to", header.value);
        } else if (header.name == driver::headers::correlation_id) {
            put("", "correlation-id", header.value);
        } else if (const auto priority = jms_priority_of(header)) {
            put("", "priority", std::to_string(*priority));
        } else {
            put(header.name.empty() || needs_disguise(header.name) ? disguise : ""sv, header.name, header.value);
        }
    }

    void put_if_given(std::string_view name, std::string_view value) {
        if (!value.empty()) put("", name, value);
    }

private:
    static bool is_text(std::string_view text) {
        const auto ascii = [](char c) { return c != '\0' && static_cast<unsigned char>(c) < 0x80; };
        return std::ranges::all_of(text, ascii) || (text.find('\0') == npos && is_utf8(text));
    }

    std::string& out_;
    bool is_copy_;
};

void append_line(std::string& out, std::string_view name, std::string_view value) {
    out.append(name).push_back(':');
    out.append(value).push_back('\n');
}

}  // namespace

void put_message(std::string& out, const driver::Outgoing& message, bool as_text) {
    const auto& record = message.record;
    const auto mark = record.native.substr(0, bytes_mark.size());
    const bool is_copy = mark == bytes_mark || mark == text_mark || mark == java_mark;
    const bool as_java = mark == java_mark && is_utf8(record.body);
    const bool has_nul = (is_copy || as_text) && record.body.find('\0') != npos;
    if (is_copy) as_text = as_java || (mark == text_mark && !has_nul);
    if (as_text && !is_copy && (has_nul || !is_utf8(record.body))) {
        throw Error{ErrorCode::invalid_argument, "with jms_type=text, a body must be UTF-8 text without NUL"};
    }
    if (record.headers.size() > max_headers) {
        throw Error{ErrorCode::too_large,
                    fmt::format("it has {} headers, and ActiveMQ allows {}", record.headers.size(), max_headers)};
    }

    out += "persistent:true\n";
    // ActiveMQ takes a body with no length for JMS text.
    if (!as_text) append_line(out, "content-length", std::to_string(record.body.size()));
    // The broker passes these on, and so tells an empty text from a body that it cannot show.
    if (as_text && record.body.empty()) out += "content-length:0\namq-msg-type:text\n";
    if (message.delay > Duration{}) {
        // The broker counts from a clock that it has cut to the millisecond.
        const auto delay = std::chrono::ceil<std::chrono::milliseconds>(message.delay).count() + 1;
        append_line(out, "AMQ_SCHEDULED_DELAY", std::to_string(delay));
    }
    if (is_copy) out += record.native.substr(bytes_mark.size());

    HeaderWriter writer{out, is_copy};
    writer.put_if_given("content-type", record.content_type);
    writer.put_if_given("millrace-key", record.key);
    writer.put_if_given("millrace-id", record.id);
    writer.put_if_given("millrace-route", record.routing_key);
    for (const auto& header : record.headers) writer.put(header);
    out += '\n';
    as_java ? append_as_java(out, record.body) : static_cast<void>(out.append(record.body));
    out += '\0';
}

driver::Incoming MessageReader::read(const Frame& frame, Arena& arena, Names& names) {
    driver::Incoming incoming;
    auto& record = incoming.record;
    auto mark = frame.has_length ? bytes_mark : text_mark;
    native_.clear();
    headers_.clear();
    names = {.opaque = !frame.has_length && frame.body.empty()};
    // Of a repeated header the first counts, so it is read last.
    for (auto index = frame.fields.size(); index-- > 0;) {
        auto [name, value] = frame.fields[index];
        const bool can_be_sent_on = name.size() + value.size() < max_line;
        switch (role_of(name)) {
            case Role::broker: break;
            case Role::priority:
                // A JMS property of this name shows here too, and may be anything.
                if (const int level = parse_number<std::uint8_t>(value).value_or(usual_priority);
                    level != usual_priority && level <= top_priority) {
                    headers_.push_back({driver::headers::priority, arena.keep(std::to_string(level - usual_priority))});
                }
                break;
            case Role::reply_to:
                if (can_be_sent_on) headers_.push_back({driver::headers::reply_to, keep_text(value, arena)});
                break;
            case Role::correlation_id:
                if (can_be_sent_on) headers_.push_back({driver::headers::correlation_id, keep_text(value, arena)});
                break;
            case Role::carried:
                if (can_be_sent_on) append_line(native_, name, value);
                break;
            case Role::jms_type:
                if (value == "text") mark = text_mark;
                break;
            case Role::ack: names.ack = arena.keep(value); break;
            case Role::message_id: names.message_id = arena.keep(value); break;
            case Role::timestamp:
                incoming.timestamp =
                    Timestamp{std::chrono::milliseconds{parse_number<std::int64_t>(value).value_or(0)}};
                break;
            case Role::content_type: record.content_type = keep_text(value, arena); break;
            case Role::key: record.key = keep_text(value, arena); break;
            case Role::id: record.id = keep_text(value, arena); break;
            case Role::routing_key: record.routing_key = keep_text(value, arena); break;
            case Role::user:
                if (name.starts_with(disguise)) name.remove_prefix(disguise.size());
                headers_.push_back({keep_text(name, arena), keep_text(value, arena)});
                break;
        }
    }
    std::ranges::reverse(headers_);
    if (record.id.empty()) record.id = keep_text(names.message_id, arena);
    record.headers = arena.keep(headers_);
    auto body = frame.body;
    if (!frame.has_length && !is_utf8(body)) {
        text_.clear();
        append_from_java(text_, body);
        if (is_utf8(text_)) {
            body = text_;
            mark = java_mark;
        }
    }
    record.native = native_.empty() ? mark : arena.keep(native_.insert(0, mark));
    record.body = arena.keep(body);
    return incoming;
}

std::string_view MessageReader::keep_text(std::string_view escaped, Arena& arena) {
    text_.clear();
    append_unescaped(text_, escaped);
    return arena.keep(text_);
}

}  // namespace millrace::stomp
