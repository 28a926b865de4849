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

}  // namespace

void Pages::add(const driver::Record& record, Timestamp published) {
    const auto number = lane_of(record);
    const auto bytes = Arena::size_of(record);
    auto& lane = lanes_[number];
    if (bytes > lane.room) turn_page(lane, bytes);
    lane.room -= bytes;
    auto& items = lane.page->items;
    items.push_back({lane.page->arena.keep(record), {0, number, ++lane.written}, 1, published});
    ++size_;
    if (items.size() < items.capacity()) return;
    list(lane);
    lane.page.reset();
    lane.room = 0;
}

void Pages::turn_page(Lane& lane, std::size_t least_bytes) {
    list(lane);
    lane.room = std::max(least_bytes, page_bytes);
    lane.listed = 0;
    lane.page = std::make_shared<BatchStorage>(lane.room);
    lane.page->items.reserve(least_bytes >= page_bytes ? 1 : page_items);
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
