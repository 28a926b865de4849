#include "drivers/memory/queue.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "core/marks.hpp"

namespace millrace::memory {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t read_ahead = 16;

/// In messages a millisecond.
constexpr std::size_t torrent = 16;
constexpr std::size_t gathered_enough = 2048;

struct Loan {
    std::vector<driver::Incoming> items;
    std::vector<std::shared_ptr<const Arena>> bytes;
};

bool has_room(const Queue::Reader& reader, const Entry& next) {
    return reader.lent.size() < reader.window.messages &&
           (reader.lent.size() == 0 || reader.lent_bytes + next.record.body.size() <= reader.window.bytes);
}

}  // namespace

std::uint64_t Lent::add(Entry&& entry) {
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

Entry* Lent::find(std::uint64_t sequence) {
    const auto index = static_cast<std::uint32_t>(sequence);
    if (index >= entries_.size() || entries_[index].sequence != sequence) return nullptr;
    auto& entry = entries_[index].entry;
    return entry ? &*entry : nullptr;
}

void Lent::drop(std::uint64_t sequence) {
    entries_[free_.emplace_back(static_cast<std::uint32_t>(sequence))].entry.reset();
}

std::vector<Entry> Lent::take_all() {
    std::vector<Entry> all;
    for (auto& place : entries_) {
        if (!place.entry) continue;
        all.push_back(std::move(*place.entry));
        drop(place.sequence);
    }
    return all;
}

std::deque<Entry>& Queue::lane_of(const Entry& entry) {
    return lanes_[entry.record.headers.empty() ? 0 : marks::priority_of(entry.record)];
}

std::deque<Entry>& Queue::first_lane() {
    while (lanes_.begin()->second.empty()) lanes_.erase(lanes_.begin());
    return lanes_.begin()->second;
}

void Queue::add(Entry&& entry) {
    entry.place = next_place_++;
    lane_of(entry).push_back(std::move(entry));
    ++ready_;
}

Instant Queue::wake(Instant now) {
    while (!delayed_.empty() && delayed_.begin()->first <= now)
        add(std::move(delayed_.extract(delayed_.begin()).mapped()));
    return delayed_.empty() ? never : delayed_.begin()->first;
}

void Queue::detach(Reader& reader) {
    auto entries = reader.lent.take_all();
    std::ranges::move(reader.kept, std::back_inserter(entries));
    std::ranges::sort(entries, std::greater{}, &Entry::place);
    for (auto& entry : entries) put_back(std::move(entry));
    readers_.remove_if([&](const Reader& each) { return &each == &reader; });
}

void Queue::settle(Reader& reader, const driver::Settlement& settlement) {
    auto* entry = reader.lent.find(settlement.token.sequence);
    if (entry == nullptr) return;
    reader.lent_bytes -= entry->record.body.size();
    switch (settlement.verb) {
        case driver::Settlement::Verb::release: put_back(std::move(*entry)); break;
        case driver::Settlement::Verb::keep: reader.kept.push_back(std::move(*entry)); break;
        case driver::Settlement::Verb::ack:
            if (!unique_keys_.empty()) unique_keys_.drop(marks::value_of(entry->record, driver::headers::unique));
            break;
    }
    reader.lent.drop(settlement.token.sequence);
}

void Queue::put_back(Entry entry) {
    auto& lane = lane_of(entry);
    const auto place = std::ranges::upper_bound(lane, entry.place, {}, &Entry::place);
    lane.insert(place, std::move(entry));
    ++ready_;
}

bool Queue::note_arrival(Timestamp time) {
    if (const auto gap = time - std::exchange(last_arrival_, time); gap != 0ms) {
        arrivals_ = gap == 1ms ? std::min(arrivals_ / 4, torrent) : 0;
    }
    return ++arrivals_ >= torrent && has_readers() && !std::exchange(gathering_, true);
}

void Queue::deliver() {
    gathering_ = false;
    offer();
}

void Queue::offer() {
    if (gathering_ && ready_ < gathered_enough) return;
    // Whoever is served goes to the back, so that readers take turns.
    auto reader = readers_.begin();
    for (auto left = readers_.size(); left > 0 && ready_ > 0; --left) {
        const auto current = reader++;
        if (!has_room(*current, first_lane().front())) continue;
        lend(*current);
        readers_.splice(readers_.end(), readers_, current);
    }
}

void Queue::lend(Reader& reader) {
    auto loan = std::make_shared<Loan>();
    loan->items.reserve(std::min(ready_, reader.window.messages - reader.lent.size()));
    for (; ready_ > 0; --ready_) {
        auto& lane = first_lane();
        auto& entry = lane.front();
        if (!has_room(reader, entry)) break;
        // A long backlog has left the cache, and a deque's small blocks hide its order from the processor.
        if (lane.size() > read_ahead) {
            const auto& coming = lane[read_ahead];
            for (const void* part : std::array<const void*, 3>{&coming, &coming.record.routing_key, &coming.bytes})
                __builtin_prefetch(part);
        }
        if (loan->bytes.empty() || loan->bytes.back() != entry.bytes) loan->bytes.push_back(entry.bytes);
        reader.lent_bytes += entry.record.body.size();
        auto& item = loan->items.emplace_back();
        item.record = entry.record;
        item.deliveries = 1;
        item.timestamp = entry.published;
        item.token.sequence = reader.lent.add(std::move(entry));
        lane.pop_front();
    }
    reader.inbox->deliver({loan->items, loan});
}

driver::Depth Queue::depth() const {
    std::uint64_t in_flight = 0;
    for (const auto& reader : readers_) in_flight += reader.lent.size() + reader.kept.size();
    return {.ready = ready_, .in_flight = in_flight, .delayed = delayed_.size()};
}

}  // namespace millrace::memory
