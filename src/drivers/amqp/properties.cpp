#include "drivers/amqp/properties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "drivers/amqp/fields.hpp"
#include "drivers/amqp/ladder.hpp"

namespace millrace::amqp {
namespace {

constexpr std::string_view key_header = "millrace-key";
constexpr std::uint8_t persistent = 2;

/// Each is a bit of the flags. The properties follow those, from the highest bit down.
enum Property : std::uint16_t {
    content_type = 1U << 15U,
    content_encoding = 1U << 14U,
    header_table = 1U << 13U,
    delivery_mode = 1U << 12U,
    priority = 1U << 11U,
    correlation_id = 1U << 10U,
    reply_to = 1U << 9U,
    message_id = 1U << 7U,
    timestamp = 1U << 6U,
    type = 1U << 5U,
    app_id = 1U << 3U,
};
constexpr unsigned kept_in_copies = content_encoding | priority | correlation_id | reply_to | timestamp | type | app_id;

Property take_first(unsigned& flags) {
    const auto first = std::bit_floor(flags);
    flags ^= first;
    return static_cast<Property>(first);
}

std::string_view take_value(Property property, Reader& reader) {
    switch (property) {
        case header_table: return reader.long_string();
        case delivery_mode:
        case priority: return reader.bytes(1);
        case timestamp: return reader.bytes(8);
        default: return reader.short_string();
    }
}

bool is_ours(driver::Native native) { return native.starts_with(native_mark); }

bool is_count(std::string_view name) { return name == "x-delivery-count" || name == "x-acquired-count"; }

bool is_death(std::string_view name) {
    return name == "x-death" || name.starts_with("x-first-death-") || name.starts_with("x-last-death-");
}

void check_length(std::string_view what, std::string_view text) {
    if (text.size() <= max_short_string) return;
    throw Error{ErrorCode::too_large, fmt::format("{} is {} bytes, and AMQP allows 255", what, text.size())};
}

void put_checked(std::string& out, std::string_view what, std::string_view text) {
    check_length(what, text);
    put_short_string(out, text);
}

void put_header(std::string& out, const driver::Header& header) {
    // A stale x-death would have RabbitMQ 3 drop the message as a cycle.
    if (is_death(header.name) || is_count(header.name) || ladder::is_route(header.name)) return;
    if (header.name == "CC" || header.name == "BCC") {
        if (is_ours(header.native)) return;
        throw Error{ErrorCode::invalid_argument,
                    fmt::format("RabbitMQ reads the header {} as routing keys; use another name", quote(header.name))};
    }
    check_length("a header's name", header.name);
    if (is_ours(header.native)) {
        Reader reader{header.native.substr(1)};
        put_short_string(out, header.name);
        out.append(Field{reader}.encoded());
    } else {
        put_text_entry(out, header.name, header.value);
    }
}

/// The headers that AMQP has properties for. One whose value would not fit there stays a header.
struct Promoted {
    explicit Promoted(std::span<const driver::Header> headers) {
        for (const auto& [name, value, native] : headers) {
            const auto property = property_of(name);
            if ((property & ~flags) == 0 || value.empty() || value.size() > max_short_string) continue;
            if (property == reply_to) address = value;
            if (property == correlation_id) correlation = value;
            if (property == priority) level = parse_number<std::uint8_t>(value).value_or(0);
            if (property != priority || level != 0) flags |= property;
        }
    }

    static unsigned property_of(std::string_view header) {
        if (header == driver::headers::reply_to) return reply_to;
        if (header == driver::headers::correlation_id) return correlation_id;
        return header == driver::headers::priority ? priority : 0;
    }

    bool has(const driver::Header& header) const { return (property_of(header.name) & flags) != 0; }

    void put_value(std::string& out, Property property) const {
        property == priority ? put(out, level) : put_short_string(out, property == reply_to ? address : correlation);
    }

    unsigned flags = 0;
    std::string_view address, correlation;
    std::uint8_t level = 0;
};

void put_headers(std::string& out, const driver::Record& record, const Promoted& promoted, std::string_view route) {
    const auto start = out.size();
    put(out, std::uint32_t{0});
    for (const auto& header : record.headers) {
        if (!promoted.has(header) && (header.name != key_header || record.key.empty())) put_header(out, header);
    }
    if (!record.key.empty()) put_text_entry(out, key_header, record.key);
    out.append(route);
    store(&out[start], static_cast<std::uint32_t>(out.size() - start - sizeof(std::uint32_t)));
}

void read_property(Property property, std::string_view value, driver::Incoming& incoming,
                   std::vector<driver::Header>& headers, Arena& arena) {
    if (value.empty()) return;
    switch (property) {
        case content_type: incoming.record.content_type = value; break;
        case message_id: incoming.record.id = value; break;
        case reply_to: headers.push_back({driver::headers::reply_to, value}); break;
        case correlation_id: headers.push_back({driver::headers::correlation_id, value}); break;
        case priority:
            if (const auto level = Reader{value}.number<std::uint8_t>(); level != 0) {
                headers.push_back({driver::headers::priority, arena.keep(std::to_string(level))});
            }
            break;
        case timestamp:
            if (const auto seconds = Reader{value}.number<std::uint64_t>(); seconds <= last_second) {
                incoming.timestamp = Timestamp{std::chrono::seconds{seconds}};
            }
            break;
        default: break;
    }
}

void read_headers(std::string_view table, const Envelope& envelope, driver::Incoming& incoming,
                  std::vector<driver::Header>& headers, Arena& arena) {
    const auto first = static_cast<std::ptrdiff_t>(headers.size());
    bool delayed = false;
    for (Reader reader{table}; !reader.rest().empty();) {
        const auto name = reader.short_string();
        const Field field{reader};
        if (is_count(name)) {
            if (!envelope.redelivered) continue;
            const auto earlier = parse_number<std::uint32_t>(field.text());
            if (earlier) incoming.deliveries = std::max(incoming.deliveries, *earlier + 1);
        } else if (ladder::is_route(name)) {
            delayed = true;
        } else if (field.type() != Field::text_type) {
            headers.push_back({name, arena.keep(field.text()), arena.keep(native_mark + std::string{field.encoded()})});
        } else if (name == key_header) {
            incoming.record.key = field.content();
        } else {
            headers.push_back({name, field.content()});
        }
    }
    if (!delayed) return;
    const auto from_the_ladder = [](const driver::Header& header) { return is_death(header.name); };
    headers.erase(std::remove_if(headers.begin() + first, headers.end(), from_the_ladder), headers.end());
}

}  // namespace

void put_properties(std::string& out, const driver::Record& record, std::string_view route, Timestamp now) {
    const Promoted promoted{record.headers};
    const auto seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
    Reader native{is_ours(record.native) ? record.native.substr(1) : std::string_view{}};
    const unsigned original = native.rest().empty() ? 0 : native.number<std::uint16_t>();
    unsigned flags = (original & kept_in_copies) | promoted.flags | delivery_mode | timestamp;
    if (!record.content_type.empty()) flags |= content_type;
    if (!record.id.empty()) flags |= message_id;
    if (!record.headers.empty() || !record.key.empty() || !route.empty()) flags |= header_table;

    put(out, static_cast<std::uint16_t>(flags));
    for (unsigned left = flags | original; left != 0;) {
        const auto property = take_first(left);
        const auto start = native.rest();
        if ((original & property) != 0) take_value(property, native);
        if ((flags & property) == 0) continue;
        if ((promoted.flags & property) != 0) {
            promoted.put_value(out, property);
            continue;
        }
        switch (property) {
            case content_type: put_checked(out, "the content type", record.content_type); break;
            case message_id: put_checked(out, "the id", record.id); break;
            case header_table: put_headers(out, record, promoted, route); break;
            case timestamp:
                (original & timestamp) != 0 ? static_cast<void>(out.append(native.since(start)))
                                            : put(out, static_cast<std::uint64_t>(seconds));
                break;
            case delivery_mode: out.push_back(persistent); break;
            default: out.append(native.since(start));
        }
    }
}

void read_properties(std::string_view native, const Envelope& envelope, driver::Incoming& incoming,
                     std::vector<driver::Header>& headers, Arena& arena) {
    auto& record = incoming.record;
    incoming.deliveries = envelope.redelivered ? 0 : 1;
    if (!envelope.direct) record.routing_key = envelope.routing_key;
    try {
        Reader reader{native.substr(1)};
        const unsigned flags = reader.number<std::uint16_t>();
        std::string_view table;
        for (unsigned left = flags; left != 0;) {
            const auto property = take_first(left);
            const auto value = take_value(property, reader);
            if (property == header_table) table = value;
            read_property(property, value, incoming, headers, arena);
        }
        if ((flags & kept_in_copies) != 0) record.native = native;
        read_headers(table, envelope, incoming, headers, arena);
    } catch (const Error&) {
        // Dropping the connection would only bring the same message back, and hold up all those behind it.
    }
}

}  // namespace millrace::amqp
