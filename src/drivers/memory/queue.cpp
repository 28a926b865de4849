#include "drivers/memory/queue.hpp"

#include <algorithm>
#include <utility>

namespace millrace::memory {
namespace {

struct Loan {
    std::vector<driver::Incoming> items;
    std::vector<std::shared_ptr<const Arena>> bytes;
};

bool has_room(const Queue::Reader& reader, const Entry& next) {
    return reader.lent.size() < reader.window.messages &&
           (reader.lent.size() == 0 || reader.lent_bytes + next.record.body.size() <= reader.window.bytes);
}

}  // namespace

std::uint64_t Lent::add(Entry entry) {
    if (free_.empty()) {
        free_.push_back(static_cast<std::uint32_t>(entries_.size()));
        entries_.push_back({std::nullopt, entries_.size()});
    }
    auto& place = entries_[free_.back()];
    free_.pop_back();
    place.entry = std::move(entry);
    // The low half is the place, and the high half counts its uses.
    return place.sequence += std::uint64_t{1} << 32U;
}

std::optional<Entry> Lent::take(std::uint64_t sequence) {
    const auto index = static_cast<std::uint32_t>(sequence);
    if (index >= entries_.size() || entries_[index].sequence != sequence || !entries_[index].entry) return std::nullopt;
    free_.push_back(index);
    return std::exchange(entries_[index].entry, std::nullopt);
}

std::vector<Entry> Lent::take_all() {
    std::vector<Entry> all;
    for (const auto& place : entries_) {
        if (auto entry = take(place.sequence)) all.push_back(std::move(*entry));
    }
    return all;
}

void Queue::add(Entry entry) {
    entry.place = next_place_++;
    ready_.push_back(std::move(entry));
}

Instant Queue::wake(Instant now) {
    while (!delayed_.empty() && delayed_.begin()->first <= now)
        add(std::move(delayed_.extract(delayed_.begin()).mapped()));
    return delayed_.empty() ? never : delayed_.begin()->first;
}

void Queue::detach(Reader& reader) {
    auto entries = reader.lent.take_all();
    std::ranges::sort(entries, std::greater{}, &Entry::place);
    for (auto& entry : entries) put_back(std::move(entry));
    readers_.remove_if([&](const Reader& each) { return &each == &reader; });
}

void Queue::settle(Reader& reader, driver::Settlement settlement) {
    auto entry = reader.lent.take(settlement.token.sequence);
    if (!entry) return;
    reader.lent_bytes -= entry->record.body.size();
    if (settlement.verb == driver::Settlement::Verb::release) put_back(std::move(*entry));
}

void Queue::put_back(Entry entry) {
    const auto place = std::ranges::upper_bound(ready_, entry.place, {}, &Entry::place);
    ready_.insert(place, std::move(entry));
}

void Queue::deliver() {
    // Whoever is served goes to the back, so that readers take turns.
    auto reader = readers_.begin();
    for (auto left = readers_.size(); left > 0 && !ready_.empty(); --left) {
        const auto current = reader++;
        if (!has_room(*current, ready_.front())) continue;
        lend(*current);
        readers_.splice(readers_.end(), readers_, current);
    }
}

void Queue::lend(Reader& reader) {
    auto loan = std::make_shared<Loan>();
    loan->items.reserve(std::min(ready_.size(), reader.window.messages - reader.lent.size()));
    for (; !ready_.empty() && has_room(reader, ready_.front()); ready_.pop_front()) {
        auto& entry = ready_.front();
        if (loan->bytes.empty() || loan->bytes.back() != entry.bytes) loan->bytes.push_back(entry.bytes);
        reader.lent_bytes += entry.record.body.size();
        auto& item = loan->items.emplace_back(
            driver::Incoming{.record = entry.record, .deliveries = 1, .timestamp = entry.published});
        item.token.sequence = reader.lent.add(std::move(entry));
    }
    reader.inbox->deliver({loan->items, loan});
}

driver::Depth Queue::depth() const {
    std::uint64_t in_flight = 0;
    for (const auto& reader : readers_) in_flight += reader.lent.size();
    return {.ready = ready_.size(), .in_flight = in_flight, .delayed = delayed_.size()};
}

}  // namespace millrace::memory
