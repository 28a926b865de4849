#pragma once

#include <millrace/record.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <vector>

namespace millrace {

/// Owns the bytes of records. What it hands out stays in place until the arena is destroyed. One thread at a time.
class Arena {
public:
    explicit Arena(std::size_t expected_bytes) : memory_(expected_bytes + 1) {}

    std::string_view keep(std::string_view text) {
        if (text.empty()) return {};
        return {static_cast<char*>(std::memcpy(memory_.allocate(text.size(), 1), text.data(), text.size())),
                text.size()};
    }

    std::span<const driver::Header> keep(std::span<const driver::Header> headers);

    /// Inline, so that the result is built where it is to stay.
    driver::Record keep(const driver::Record& record) {
        return {.body = keep(record.body),
                .key = keep(record.key),
                .id = keep(record.id),
                .content_type = keep(record.content_type),
                .routing_key = keep(record.routing_key),
                .headers = record.headers.empty() ? std::span<const driver::Header>{} : keep(record.headers),
                .native = keep(record.native),
                .tombstone = record.tombstone};
    }

    /// What keeping `record` takes.
    static std::size_t size_of(const driver::Record& record);

private:
    std::pmr::monotonic_buffer_resource memory_;
};

/// Builds a `driver::Batch` in a few allocations, however many deliveries it has.
struct BatchStorage {
    explicit BatchStorage(std::size_t expected_bytes) : arena(expected_bytes) {}

    Arena arena;
    std::vector<driver::Incoming> items;
};

inline driver::Batch batch_of(std::shared_ptr<const BatchStorage> storage) {
    return {.items = storage->items, .storage = std::move(storage)};
}

}  // namespace millrace
