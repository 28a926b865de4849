#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "core/arena.hpp"
#include "drivers/stomp/message.hpp"

namespace millrace::stomp {

/// The messages of one read. Only the loop's thread changes it, and never an item that was handed over.
struct Parcel : BatchStorage {
    using BatchStorage::BatchStorage;

    std::vector<Names> names;  ///< One for each item.
};

/// A message that the inbox was given, and that the broker still counts as ours.
struct Holding {
    enum class State : std::uint8_t { unsettled, acked, released, kept, gone };

    Names& names() const { return parcel->names[index]; }

    std::uint64_t sequence = 0;
    std::shared_ptr<Parcel> parcel{};
    std::uint32_t index = 0;
    std::uint32_t subscription = 0;
    State state = State::unsettled;
};

/// A connection's messages: those that wait for room in the window, and those that were handed over.
class Holdings {
public:
    explicit Holdings(std::uint32_t epoch) : epoch_(epoch) {}

    std::size_t unsettled() const { return unsettled_; }
    std::size_t kept() const { return kept_; }
    bool has_waiting() const { return !waiting_.empty() || open_; }
    bool empty() const { return all_.size() == gone_ && !has_waiting(); }
    driver::Token token(std::uint64_t sequence) const { return {.epoch = epoch_, .sequence = sequence}; }

    void add(const Frame& message, std::size_t bytes_expected);

    /// Hands over waiting messages, which came by `subscription`, until `window` are unsettled.
    void hand_over(std::size_t window, std::uint32_t subscription, driver::Inbox& inbox);
    void drop_waiting();

    /// Null if it is gone, or from another epoch. It stays in place until the next `hand_over`.
    Holding* find(driver::Token token);

    /// Marks it, and frees its place in the window. Of a kept one only the names remain. Null if the token is stale.
    Holding* settle(driver::Settlement settlement);
    void forget(Holding& holding);

    /// Its id is not proof, since the broker shows a JMS property called `message-id` in place of the real one.
    bool is_the_same(const Holding& holding, const Frame& message);

    /// Forgets it, and puts its message first among those that wait.
    void wait_again(Holding& holding);

    template <class Visit>
    void for_each(const Visit& visit) {
        for (auto& holding : all_) {
            if (holding.state != Holding::State::gone) visit(holding);
        }
    }

private:
    struct Rest {
        std::shared_ptr<Parcel> parcel;
        std::size_t from = 0;
    };

    static void strip(Holding& holding);

    const std::uint32_t epoch_;
    MessageReader reader_;
    std::shared_ptr<Parcel> open_;  ///< Still being filled.
    std::deque<Rest> waiting_;
    std::vector<Holding> all_;  ///< By sequence.
    std::size_t unsettled_ = 0, kept_ = 0, gone_ = 0;
    std::uint64_t last_sequence_ = 0;
};

}  // namespace millrace::stomp
