#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <map>
#include <memory>

#include "core/arena.hpp"
#include "drivers/memory/original.hpp"

namespace millrace::memory {

inline constexpr int top_priority = 100;

/// The ready messages of one queue. Each is written once into a page, as the delivery that it will be, so that a whole
/// run of them is lent without being copied. Their tokens ascend in the order of delivery.
class Pages {
public:
    static constexpr std::size_t page_items = 128;

    std::size_t size() const { return size_; }

    void add(Original& original, Timestamp published);

    /// Returns neighbours that were taken to their old places.
    void put_back(driver::Batch run);

    /// The run that is next in turn. There must be one.
    const driver::Batch& front();

    /// Takes that many from the start of `front`.
    driver::Batch take(std::size_t count);

private:
    /// Where the messages of one priority are written.
    struct Lane {
        std::shared_ptr<BatchStorage> page{};
        std::size_t room = 0;    // In the page, in bytes.
        std::size_t listed = 0;  // The page's later items are not in `runs_` yet.
        std::uint64_t written = 0;
    };

    void close_page(Lane& lane);
    void list(Lane& lane);
    void insert(driver::Batch run);

    std::map<std::uint32_t, Lane> lanes_;
    std::map<driver::Token, driver::Batch> runs_;  // By their first tokens.
    std::size_t size_ = 0;
};

}  // namespace millrace::memory
