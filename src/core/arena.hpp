#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <vector>

namespace millrace {

/// Owns the bytes of records. What it hands out stays in place until the arena is destroyed. One thread at a time.
class Arena {
public:
    explicit Arena(std::size_t expected_bytes) : memory_(expected_bytes + 1) {}

    std::string_view keep(std::string_view text);
    std::span<const driver::Header> keep(std::span<const driver::Header> headers);
    driver::Record keep(const driver::Record& record);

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
