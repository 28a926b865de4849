#include "drivers/amqp/backlog.hpp"

#include <algorithm>

namespace millrace::amqp {

void Backlog::add(Letter letter) {
    next_deadline_ = std::min(next_deadline_, letter.deadline);
    letters_.push_back(std::move(letter));
    ++unanswered_;
}

Letter* Backlog::next() {
    if (written_ < letters_.size() && at(written_)->answered()) {
        const auto answered = [](const Letter& letter) { return letter.answered(); };
        letters_.erase(std::remove_if(at(written_), letters_.end(), answered), letters_.end());
    }
    return written_ < letters_.size() ? &letters_[written_] : nullptr;
}

void Backlog::mark_written() {
    letters_[written_++].state = Letter::State::written;
    ++owed_;
}

void Backlog::rewind() {
    std::erase_if(letters_, [](const Letter& letter) { return letter.answered(); });
    for (auto& letter : letters_) letter.state = Letter::State::waiting;
    written_ = owed_ = 0;
    first_number_ = 1;
}

void Backlog::fail(Letter& letter, const Error& error) {
    const bool may_arrive = letter.exposed || letter.doubted || letter.state == Letter::State::written;
    record(letter, &errors_.emplace_back(may_arrive ? error.with_unknown_outcome() : error));
}

void Backlog::expire(Instant now, const Error& error) {
    next_deadline_ = never;
    for_each([&](Letter& letter) {
        if (letter.deadline <= now) {
            fail(letter, error);
        } else {
            next_deadline_ = std::min(next_deadline_, letter.deadline);
        }
    });
    // Each pass reads every letter, and in a steady stream each has a deadline of its own.
    next_deadline_ = std::max(next_deadline_, after(now, std::chrono::milliseconds{5}));
    next();
}

void Backlog::record(Letter& letter, const Error* error) {
    receipts_.push_back({letter.ticket, error});
    letter.bytes.reset();
    --unanswered_;
}

void Backlog::deliver_receipts(driver::Outbox& outbox) {
    if (receipts_.empty()) return;
    outbox.confirmed(receipts_);
    receipts_.clear();
    errors_.clear();
}

}  // namespace millrace::amqp
