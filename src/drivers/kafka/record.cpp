#include "drivers/kafka/record.hpp"

#include <array>
#include <charconv>
#include <cstring>
#include <tuple>

#include "core/marks.hpp"

namespace millrace::kafka {
namespace {

constexpr std::string_view id_header = "millrace-id";
constexpr std::string_view content_type_header = "content-type";

// Kafka tells null from empty, and a copy must keep the difference.
constexpr driver::Native null_value = "Kn";
constexpr driver::Native empty_key = "Ke";

/// A topic's name, a partition and an offset.
constexpr std::size_t longest_id = 249 + 12 + 20;

/// The content types whose lists of headers are used again.
constexpr std::size_t most_types = 4;

std::string_view view_of(const void* bytes, std::size_t size) {
    return bytes == nullptr ? std::string_view{} : std::string_view{static_cast<const char*>(bytes), size};
}

/// Never null, which librdkafka would send as such.
char* pointer_to(std::string_view text) { return const_cast<char*>(text.empty() ? "" : text.data()); }

void read_headers(const rd_kafka_headers_t* headers, Arena& arena, std::vector<driver::Header>& others,
                  driver::Record& record) {
    others.clear();
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    for (std::size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
         ++i) {
        const driver::Header header{name, view_of(value, size), value == nullptr ? null_value : driver::Native{}};
        auto* field = header.name == id_header             ? &record.id
                      : header.name == content_type_header ? &record.content_type
                                                           : nullptr;
        if (field != nullptr && field->empty() && !header.value.empty()) {
            *field = arena.keep(header.value);
        } else {
            others.push_back(header);
        }
    }
    record.headers = arena.keep(others);
}

HeaderList headers_of(const driver::Record& record) {
    HeaderList headers;
    const auto add = [&](std::string_view name, std::string_view value, bool null) {
        if (!headers) headers.reset(rd_kafka_headers_new(record.headers.size() + 3));
        rd_kafka_header_add(headers.get(), pointer_to(name), static_cast<ssize_t>(name.size()),
                            null ? nullptr : pointer_to(value), static_cast<ssize_t>(value.size()));
    };
    if (!record.id.empty()) add(id_header, record.id, false);
    if (!record.content_type.empty()) add(content_type_header, record.content_type, false);
    if (!record.routing_key.empty()) add(marks::routing_key, record.routing_key, false);
    for (const auto& header : record.headers) add(header.name, header.value, header.native == null_value);
    return headers;
}

}  // namespace

void read_record(const rd_kafka_message_t& message, std::string_view id_prefix, Arena& arena,
                 std::vector<driver::Header>& scratch, driver::Record& record) {
    record.body = arena.keep(view_of(message.payload, message.len));
    record.tombstone = message.payload == nullptr;
    if (message.key != nullptr) {
        record.key = arena.keep(view_of(message.key, message.key_len));
        if (record.key.empty()) record.native = empty_key;
    }

    rd_kafka_headers_t* headers = nullptr;
    if (const auto code = rd_kafka_message_headers(&message, &headers); code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        read_headers(headers, arena, scratch, record);
    } else if (code != RD_KAFKA_RESP_ERR__NOENT) {
        throw Error{ErrorCode::corrupt,
                    "cannot read the headers of record " + std::string{id_prefix} + std::to_string(message.offset)};
    }

    if (!record.id.empty()) return;
    std::array<char, longest_id> id;  // NOLINT(*-member-init): written before it is read
    std::memcpy(id.data(), id_prefix.data(), id_prefix.size());
    record.id = arena.keep(std::string_view{
        id.data(), std::to_chars(id.data() + id_prefix.size(), id.data() + id.size(), message.offset).ptr});
}

RecordWriter::Spares* RecordWriter::spares_for(const driver::Record& record) {
    if (record.content_type.empty() || !record.id.empty() || !record.routing_key.empty() || !record.headers.empty())
        return nullptr;
    if (const auto found = spares_.find(record.content_type); found != spares_.end()) return &found->second;
    return spares_.size() < most_types ? &spares_[std::string{record.content_type}] : nullptr;
}

void RecordWriter::reclaim(const rd_kafka_message_t& report, Spares* spares) {
    rd_kafka_headers_t* headers = nullptr;
    if (spares != nullptr && rd_kafka_message_detach_headers(const_cast<rd_kafka_message_t*>(&report), &headers) == ok)
        spares->emplace_back(headers);
}

Code RecordWriter::write(rd_kafka_t* producer, rd_kafka_topic_t* topic, const driver::Record& record, Spares* spares,
                         Timestamp now, void* opaque) {
    std::array<rd_kafka_vu_t, 6> fields;  // NOLINT(*-member-init): large, and set as far as it is used
    std::size_t count = 0;
    const auto add = [&](rd_kafka_vtype_t type) -> auto& {
        fields[count].vtype = type;
        return fields[count++].u;
    };
    add(RD_KAFKA_VTYPE_RKT).rkt = topic;
    add(RD_KAFKA_VTYPE_OPAQUE).ptr = opaque;
    add(RD_KAFKA_VTYPE_TIMESTAMP).i64 = now.time_since_epoch().count();
    if (!record.tombstone) add(RD_KAFKA_VTYPE_VALUE).mem = {pointer_to(record.body), record.body.size()};
    if (!record.key.empty() || record.native == empty_key)
        add(RD_KAFKA_VTYPE_KEY).mem = {pointer_to(record.key), record.key.size()};
    const bool spare = spares != nullptr && !spares->empty();
    auto headers = spare ? std::move(spares->back()) : headers_of(record);
    if (spare) spares->pop_back();
    if (headers) add(RD_KAFKA_VTYPE_HEADERS).headers = headers.get();

    const Fault fault{rd_kafka_produceva(producer, fields.data(), count)};
    if (fault) return rd_kafka_error_code(fault.get());
    std::ignore = headers.release();  // The message has them now.
    return ok;
}

}  // namespace millrace::kafka
