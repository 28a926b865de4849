#include "core/arena.hpp"

#include <cstring>

namespace millrace {

std::string_view Arena::keep(std::string_view text) {
    if (text.empty()) return {};
    auto* bytes = static_cast<char*>(memory_.allocate(text.size(), 1));
    std::memcpy(bytes, text.data(), text.size());
    return {bytes, text.size()};
}

std::span<const driver::Header> Arena::keep(std::span<const driver::Header> headers) {
    if (headers.empty()) return {};
    auto* kept = static_cast<driver::Header*>(memory_.allocate(headers.size_bytes(), alignof(driver::Header)));
    for (std::size_t i = 0; i < headers.size(); ++i) {
        std::construct_at(kept + i,
                          driver::Header{keep(headers[i].name), keep(headers[i].value), keep(headers[i].native)});
    }
    return {kept, headers.size()};
}

driver::Record Arena::keep(const driver::Record& record) {
    return {.body = keep(record.body),
            .key = keep(record.key),
            .id = keep(record.id),
            .content_type = keep(record.content_type),
            .routing_key = keep(record.routing_key),
            .headers = keep(record.headers),
            .native = keep(record.native),
            .tombstone = record.tombstone};
}

std::size_t Arena::size_of(const driver::Record& record) {
    auto size = record.body.size() + record.key.size() + record.id.size() + record.content_type.size() +
                record.routing_key.size() + record.native.size() + alignof(driver::Header);
    for (const auto& header : record.headers) {
        size += sizeof header + header.name.size() + header.value.size() + header.native.size();
    }
    return size;
}

}  // namespace millrace
