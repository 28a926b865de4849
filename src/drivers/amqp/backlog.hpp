#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "drivers/amqp/ladder.hpp"

namespace millrace::amqp {

/// An encoded message, from `send` until its receipt.
struct Letter {
    enum class State : std::uint8_t {
        waiting,   ///< To be written, perhaps again.
        written,   ///< The broker owes it a confirm.
        returned,  ///< The same, but it was routed nowhere.
        done,
    };

    std::string_view routing_key() const { return {bytes->data() + offset, key_size}; }
    std::string_view properties() const { return {bytes->data() + offset + key_size, properties_size}; }
    std::string_view body() const { return {bytes->data() + offset + key_size + properties_size, body_size}; }

    /// It has had its receipt, though the broker may still owe a confirm.
    bool answered() const { return bytes == nullptr; }

    std::shared_ptr<const std::string> bytes{};  ///< Shared with those sent at about the same time.
    std::size_t offset = 0, key_size = 0, properties_size = 0, body_size = 0;
    std::uint64_t ticket = 0;
    std::uint64_t serial = 0;  ///< In the order of `send`, from 1.
    Deadline deadline{};
    ladder::Rungs rungs = 0;
    State state = State::waiting;
    bool exposed = false;  ///< The broker may have taken an earlier try.
    std::uint8_t rejections = 0;
    bool doubted = false;  ///< It was among several unconfirmed when the broker refused one.
    bool suspect = false;  ///< It is written alone, to see whether it was the one.
    bool cut_off = false;  ///< A connection has been lost under it.
};

/// A producer's messages in order: first those on the channel, which confirms name by position, then those waiting.
class Backlog {
public:
    std::size_t unanswered() const { return unanswered_; }

    /// How many confirms the broker owes.
    std::size_t owed() const { return owed_; }

    /// No deadline is sooner.
    Instant next_deadline() const { return next_deadline_; }

    void add(Letter letter);

    /// The first of those waiting, or null.
    Letter* next();
    void mark_written();

    /// Calls `confirmed(letter)` for each that this confirm covers. It answers the letter, or leaves it to be resent.
    template <class Confirmed>
    void confirm(std::uint64_t number, bool multiple, const Confirmed& confirmed) {
        if (number < first_number_ || number - first_number_ >= written_) return;
        const std::size_t last = number - first_number_;
        for (auto letter = at(multiple ? 0 : last), end = at(last + 1); letter != end; ++letter) {
            if (letter->state != Letter::State::written && letter->state != Letter::State::returned) continue;
            --owed_;
            if (!letter->answered()) confirmed(*letter);
            letter->state = letter->answered() ? Letter::State::done : Letter::State::waiting;
        }
        for (; written_ > 0 && letters_.front().state == Letter::State::done; --written_, ++first_number_) {
            letters_.pop_front();
        }
    }

    /// The channel has gone: all that has no receipt waits again.
    void rewind();

    /// Gives it its receipt. The error is made truthful about whether the message may arrive.
    void answer(Letter& letter) { record(letter, nullptr); }
    void fail(Letter& letter, const Error& error);

    /// Fails those that are past their deadline.
    void expire(Instant now, const Error& error);

    /// Every message with no receipt, in order.
    template <class Visit>
    void for_each(const Visit& visit) {
        for (auto& letter : letters_) {
            if (!letter.answered()) visit(letter);
        }
    }

    /// The first that is written, not returned, and `matches`; or null.
    template <class Matches>
    Letter* find_written(const Matches& matches) {
        for (auto letter = letters_.begin(), end = at(written_); letter != end; ++letter) {
            if (letter->state == Letter::State::written && !letter->answered() && matches(*letter)) return &*letter;
        }
        return nullptr;
    }

    void deliver_receipts(driver::Outbox& outbox);

private:
    std::deque<Letter>::iterator at(std::size_t index) { return letters_.begin() + static_cast<std::ptrdiff_t>(index); }
    void record(Letter& letter, const Error* error);

    std::deque<Letter> letters_;
    std::size_t written_ = 0;         ///< How many at the front have a number on the channel.
    std::uint64_t first_number_ = 1;  ///< That of the front.
    std::size_t unanswered_ = 0, owed_ = 0;
    Instant next_deadline_ = never;
    std::vector<driver::Receipt> receipts_;
    std::deque<Error> errors_;  ///< Those that the receipts point to.
};

}  // namespace millrace::amqp
