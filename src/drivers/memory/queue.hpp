#pragma once

#include <millrace/driver.hpp>

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "core/clock.hpp"
#include "drivers/memory/loans.hpp"
#include "drivers/memory/pages.hpp"
#include "drivers/memory/unique_keys.hpp"

namespace millrace::memory {

/// One queue and its readers. The store's lock guards it.
class Queue {
public:
    /// One consumer's share.
    struct Reader {
        driver::Inbox* inbox = nullptr;
        driver::Window window{};
        Loans loans{};
        std::vector<driver::Batch> kept{};
    };

    UniqueKeys& unique_keys() { return unique_keys_; }

    void add(Original& original, Timestamp published) { ready_.add(original, published); }
    void add_later(Original& original, Timestamp published, Instant due) {
        delayed_.emplace(due, Delayed{Original{original.share()}, published});
    }

    /// Makes ready the delayed messages that are due, and says when the next will be.
    Instant wake(Instant now);

    Reader& attach(driver::Inbox& inbox) { return readers_.emplace_back(Reader{.inbox = &inbox}); }
    void detach(Reader& reader);
    bool has_readers() const { return !readers_.empty(); }
    void settle(Reader& reader, std::span<const driver::Settlement> settlements);

    /// Lends ready messages to the readers that have room. Call it after any of the changes above.
    void deliver();

    /// The same, unless it is gathering and has only a few.
    void offer();

    /// Counts a message that has come, and gives its time. In a torrent, neighbours share a reading of the clock.
    Timestamp note_arrival(const Clock& clock);

    /// In a torrent, to deliver each message at once would wake a reader for each, so the queue gathers them until the
    /// next `deliver`. True if it begins to, and that call must then be arranged.
    bool begins_gathering();

    driver::Depth depth() const;

private:
    struct Delayed {
        Original original;
        Timestamp published;
    };

    /// False if the reader has no room for the next message.
    bool lend_run(Reader& reader);

    Pages ready_;
    UniqueKeys unique_keys_;
    std::multimap<Instant, Delayed> delayed_;
    std::list<Reader> readers_;

    Timestamp last_arrival_;
    std::size_t arrivals_ = 0;  // In that millisecond, and some from the one before.
    bool gathering_ = false;
};

}  // namespace millrace::memory
