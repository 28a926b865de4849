#include "core/arena.hpp"

namespace millrace {

std::span<const driver::Header> Arena::keep(std::span<const driver::Header> headers) {
    if (headers.empty()) return {};
    auto* kept = static_cast<driver::Header*>(memory_.allocate(headers.size_bytes(), alignof(driver::Header)));
    for (std::size_t i = 0; i < headers.size(); ++i) {
        std::construct_at(kept + i,
                          driver::Header{keep(headers[i].name), keep(headers[i].value), keep(headers[i].native)});
    }
    return {kept, headers.size()};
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
