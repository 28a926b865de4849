#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace millrace::amqp {

/// Stands between an inbox and a subscription whose prefetch never changes. What is past the window waits here, and
/// what is released comes back here, in its place and with a new token.
class Reserve {
public:
    bool has_waiting() const { return !waiting_.empty(); }

    void add(const driver::Batch& batch);

    /// Takes the releases out, and turns the other tokens back into those that came to `add`.
    void settle(std::vector<driver::Settlement>& settlements);

    /// What fits in the window now.
    driver::Batch take(std::size_t window);

private:
    struct Entry {
        const driver::Incoming* item;
        std::shared_ptr<const void> storage;
        std::uint64_t sequence = 0;  ///< In the token that the inbox knows it by.
    };

    std::deque<Entry> waiting_;  ///< In the order of arrival.
    std::deque<Entry> lent_;     ///< By sequence.
    std::uint64_t last_sequence_ = 0;
};

}  // namespace millrace::amqp
