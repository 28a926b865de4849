#include "drivers/memory/pages.hpp"

#include <algorithm>
#include <utility>

#include "core/marks.hpp"

namespace millrace::memory {
namespace {

constexpr std::size_t page_bytes = std::size_t{40} * 1024;

std::uint32_t lane_of(const driver::Record& record) {
    const int priority = record.headers.empty() ? 0 : marks::priority_of(record);
    return top_priority - std::clamp(priority, -top_priority, top_priority);
}

/// The page of one large message.
struct LonePage : BatchStorage {
    explicit LonePage(std::shared_ptr<const Original::Copy> of) : BatchStorage(0), copy(std::move(of)) {}

    std::shared_ptr<const Original::Copy> copy;
};

}  // namespace

void Pages::add(Original& original, Timestamp published) {
    const auto& record = original.record();
    const auto number = lane_of(record);
    const auto bytes = Arena::size_of(record);
    auto& lane = lanes_[number];
    const driver::Token token{0, number, ++lane.written};
    ++size_;
    if (bytes > page_bytes / 4) {
        close_page(lane);
        auto page = std::make_shared<LonePage>(original.share());
        page->items.push_back({page->copy->record, token, 1, published});
        insert(batch_of(std::move(page)));
        return;
    }
    if (bytes > lane.room || lane.page->items.size() == page_items) {
        close_page(lane);
        lane.page = std::make_shared<BatchStorage>(lane.room = page_bytes);
        lane.page->items.reserve(page_items);
    }
    lane.room -= bytes;
    lane.page->items.push_back({lane.page->arena.keep(record), token, 1, published});
}

void Pages::close_page(Lane& lane) {
    list(lane);
    lane = {.written = lane.written};
}

void Pages::list(Lane& lane) {
    if (!lane.page || lane.listed == lane.page->items.size()) return;
    const std::span items = lane.page->items;
    insert({items.subspan(std::exchange(lane.listed, items.size())), lane.page});
}

void Pages::put_back(driver::Batch run) {
    size_ += run.items.size();
    insert(std::move(run));
}

void Pages::insert(driver::Batch run) {
    const auto first = run.items.front().token;
    const auto next = runs_.lower_bound(first);
    if (next != runs_.begin()) {
        auto& [items, storage] = std::prev(next)->second;
        if (storage == run.storage && &items.back() + 1 == run.items.data()) {
            items = {items.data(), items.size() + run.items.size()};
            return;
        }
    }
    runs_.emplace_hint(next, first, std::move(run));
}

const driver::Batch& Pages::front() {
    for (auto& [number, lane] : lanes_) list(lane);
    return runs_.begin()->second;
}

driver::Batch Pages::take(std::size_t count) {
    size_ -= count;
    // Otherwise each priority that was ever used would keep a page.
    if (size_ == 0 && lanes_.size() > 1) {
        for (auto& [number, lane] : lanes_) close_page(lane);
    }
    auto node = runs_.extract(runs_.begin());
    auto& run = node.mapped();
    if (count == run.items.size()) return std::move(run);
    driver::Batch taken{run.items.first(count), run.storage};
    run.items = run.items.subspan(count);
    node.key() = run.items.front().token;
    runs_.insert(runs_.begin(), std::move(node));
    return taken;
}

}  // namespace millrace::memory
