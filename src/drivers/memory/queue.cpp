#include "drivers/memory/queue.hpp"

#include <algorithm>
#include <utility>

#include "core/marks.hpp"

namespace millrace::memory {
namespace {

using namespace std::chrono_literals;

/// In messages a millisecond.
constexpr std::size_t torrent = 16;
constexpr std::size_t gathered_enough = 1024;

}  // namespace

Instant Queue::wake(Instant now) {
    auto next = delayed_.begin();
    for (; next != delayed_.end() && next->first <= now; next = delayed_.erase(next))
        add(next->second.original, next->second.published);
    return next == delayed_.end() ? never : next->first;
}

void Queue::detach(Reader& reader) {
    reader.loans.return_all_to(ready_);
    for (auto& one : reader.kept) ready_.put_back(std::move(one));
    readers_.remove_if([&](const Reader& each) { return &each == &reader; });
}

void Queue::settle(Reader& reader, std::span<const driver::Settlement> settlements) {
    using Verb = driver::Settlement::Verb;
    reader.loans.settle(settlements, [&](Verb verb, const driver::Incoming& item, const auto& storage) {
        switch (verb) {
            case Verb::release: ready_.put_back({{&item, 1}, storage}); break;
            case Verb::keep: reader.kept.push_back({{&item, 1}, storage}); break;
            case Verb::ack:
                if (!unique_keys_.empty()) unique_keys_.drop(marks::value_of(item.record, driver::headers::unique));
                break;
        }
    });
}

Timestamp Queue::note_arrival(const Clock& clock) {
    if (!gathering_ || arrivals_ % torrent == 0) {
        const auto time = clock.wall();
        if (const auto gap = time - std::exchange(last_arrival_, time); gap != 0ms)
            arrivals_ = gap == 1ms ? std::min(arrivals_ / 4, torrent) : 0;
    }
    ++arrivals_;
    return last_arrival_;
}

bool Queue::begins_gathering() { return arrivals_ >= torrent && has_readers() && !std::exchange(gathering_, true); }

void Queue::deliver() {
    gathering_ = false;
    offer();
}

void Queue::offer() {
    if (gathering_ && ready_.size() < gathered_enough) return;
    // Whoever is served goes to the back, so that readers take turns.
    auto reader = readers_.begin();
    for (auto left = readers_.size(); left > 0; --left) {
        const auto current = reader++;
        if (!lend_run(*current)) continue;
        while (lend_run(*current)) {
        }
        readers_.splice(readers_.end(), readers_, current);
    }
}

bool Queue::lend_run(Reader& reader) {
    auto& [inbox, window, loans, kept] = reader;
    if (ready_.size() == 0 || loans.size() >= window.messages) return false;
    std::size_t count = 0, bytes = 0;
    for (const auto& item : ready_.front().items) {
        const auto out = loans.size() + count, size = item.record.body.size();
        if (out >= window.messages || (out > 0 && loans.bytes() + bytes + size > window.bytes)) break;
        ++count;
        bytes += size;
    }
    if (count == 0) return false;
    auto run = ready_.take(count);
    loans.add(run, bytes);
    inbox->deliver(std::move(run));
    return true;
}

driver::Depth Queue::depth() const {
    std::uint64_t in_flight = 0;
    for (const auto& reader : readers_) in_flight += reader.loans.size() + reader.kept.size();
    return {.ready = ready_.size(), .in_flight = in_flight, .delayed = delayed_.size()};
}

}  // namespace millrace::memory
