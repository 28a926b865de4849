#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/arena.hpp"
#include "core/clock.hpp"
#include "drivers/memory/unique_keys.hpp"

namespace millrace::memory {

/// A stored message. Its bytes are shared with its neighbours, and with its copies in other groups.
struct Entry {
    driver::Record record;
    std::shared_ptr<const Arena> bytes;
    Timestamp published;
    std::uint64_t place = 0;
};

/// The entries that a reader has yet to settle. Their places are reused, so one that stays long holds no others.
class Lent {
public:
    std::size_t size() const { return entries_.size() - free_.size(); }

    /// Returns its token's sequence, which is never given twice.
    std::uint64_t add(Entry&& entry);

    /// Null if it has been dropped.
    Entry* find(std::uint64_t sequence);

    void drop(std::uint64_t sequence);
    std::vector<Entry> take_all();

private:
    struct Place {
        std::optional<Entry> entry;
        std::uint64_t sequence = 0;
    };

    std::vector<Place> entries_;
    std::vector<std::uint32_t> free_;
};

/// One queue and its readers. The store's lock guards it.
class Queue {
public:
    /// One consumer's share.
    struct Reader {
        driver::Inbox* inbox = nullptr;
        driver::Window window{};
        Lent lent{};
        std::size_t lent_bytes = 0;
        std::vector<Entry> kept{};
    };

    UniqueKeys& unique_keys() { return unique_keys_; }

    void add(Entry&& entry);
    void add_later(Entry entry, Instant due) { delayed_.emplace(due, std::move(entry)); }

    /// Makes ready the delayed messages that are due, and says when the next will be.
    Instant wake(Instant now);

    Reader& attach(driver::Inbox& inbox) { return readers_.emplace_back(Reader{.inbox = &inbox}); }
    void detach(Reader& reader);
    bool has_readers() const { return !readers_.empty(); }
    void settle(Reader& reader, const driver::Settlement& settlement);

    /// Lends ready messages to the readers that have room. Call it after any of the changes above.
    void deliver();

    /// The same, unless it is gathering and has only a few.
    void offer();

    /// Counts a message that has come. In a torrent, to deliver each at once would wake a reader for each, so the queue
    /// gathers them until the next `deliver`. True if it begins to, and that call must then be arranged.
    bool note_arrival(Timestamp time);

    driver::Depth depth() const;

private:
    std::deque<Entry>& lane_of(const Entry& entry);
    std::deque<Entry>& first_lane();
    void put_back(Entry entry);
    void lend(Reader& reader);

    std::map<int, std::deque<Entry>, std::greater<>> lanes_;  // What is ready, by priority.
    std::size_t ready_ = 0;
    UniqueKeys unique_keys_;
    std::multimap<Instant, Entry> delayed_;
    std::list<Reader> readers_;
    std::uint64_t next_place_ = 0;

    Timestamp last_arrival_;
    std::size_t arrivals_ = 0;  // In that millisecond, and some from the one before.
    bool gathering_ = false;
};

}  // namespace millrace::memory
