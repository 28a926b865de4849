#include "drivers/stomp/outflow.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "drivers/stomp/session.hpp"

namespace millrace::stomp {
namespace {

using namespace std::chrono_literals;

// The broker keeps a transaction in memory, and a longer one saves it next to nothing.
constexpr std::size_t max_transaction_bytes = std::size_t{1} << 20U;

bool has_no_destination(const Frame& frame) {
    const auto exception = frame.body.substr(0, frame.body.find('\n'));
    return frame.command == "ERROR" && !frame.field("receipt-id").empty() &&
           (exception.find("does not exist") != npos || exception.find("DestinationDoesNotExist") != npos);
}

}  // namespace

Outflow::Outflow(std::string& out, const Destination& destination, std::size_t transaction_size, driver::Outbox& outbox)
    : out_(out),
      to_callers_(destination.kind == Destination::Kind::replies),
      head_(to_callers_ ? "SEND\n" : "SEND\ndestination:" + destination.path() + '\n'),
      transaction_size_(transaction_size),
      outbox_(outbox) {}

void Outflow::add(Letter letter) {
    next_deadline_ = std::min(next_deadline_, letter.deadline);
    letter.suspect = to_callers_;
    letters_.push_back(std::move(letter));
    ++unanswered_;
}

void Outflow::skip(std::uint64_t ticket, const std::optional<Error>& error) {
    receipts_.push_back({ticket, error ? &errors_.emplace_back(*error) : nullptr});
}

void Outflow::hear(const Frame& frame) {
    if (scheduler_ && !scheduler_->done()) {
        scheduler_->hear(frame);
    } else if (frame.command == "RECEIPT" || (to_callers_ && has_no_destination(frame))) {
        for (; awaited_ > 0; --awaited_, letters_.pop_front()) answer(letters_.front(), nullptr);
        trusted_ = true;
    } else if (frame.command == "ERROR") {
        on_error(frame);
    }
}

void Outflow::on_error(const Frame& frame) {
    const auto error = error_of(frame);
    const bool answers_us = !frame.field("receipt-id").empty();
    if (error.code() == ErrorCode::unavailable) throw Error{error};
    if (lone_ && awaited_ == 1 && (answers_us || uncommitted_ == 0)) {
        awaited_ = 0;
        trusted_ = false;
        answer(letters_.front(), &error);
        letters_.pop_front();
        if (answers_us && uncommitted_ == 0) return;
    } else {
        // A SEND in a transaction has no receipt, so this could be about any of them.
        for (std::size_t i = 0; i < awaited_ + uncommitted_; ++i) letters_[i].suspect = true;
    }
    throw Error{error};
}

void Outflow::write() {
    trouble_.reset();
    // A transaction counts against the queue's memory before its COMMIT is read, so one that cannot fit never ends.
    if (awaited_ > 0 && !lone_ && letters_[awaited_ - 1].answered()) throw lateness();
    if (awaited_ == 0) commit();
    while (awaited_ + uncommitted_ < letters_.size() && out_.size() < net::Protocol::output_limit) {
        const auto position = awaited_ + uncommitted_;
        if (!clear_to_write(letters_[position])) break;
        const auto& letter = letters_[position];
        if (position == 0 && (letters_.size() == 1 || letter.suspect || !trusted_)) {
            put(letter, "receipt:sent\n");
            awaited_ = 1;
            lone_ = true;
            continue;
        }
        if (letter.suspect || !trusted_ || letters_.front().suspect) break;
        if (uncommitted_ >= transaction_size_ || uncommitted_bytes_ >= max_transaction_bytes) {
            if (awaited_ > 0) break;
            commit();
        }
        if (uncommitted_++ == 0) {
            transaction_ = "transaction:" + std::to_string(++transactions_) + '\n';
            put_frame(out_, "BEGIN", {{"transaction", std::to_string(transactions_)}});
        }
        uncommitted_bytes_ += letter.size;
        put(letter, transaction_);
    }
    if (awaited_ == 0) commit();
}

bool Outflow::clear_to_write(const Letter& letter) {
    if (scheduler_ && !scheduler_->done()) return false;
    if (!letter.delayed) return true;
    // Each connection may be to another broker, or to one that was started differently.
    if (!scheduler_ && awaited_ + uncommitted_ == 0) scheduler_.emplace(out_);
    if (!scheduler_ || !scheduler_->done()) return false;
    if (scheduler_->is_on()) return true;
    const Error error{ErrorCode::unsupported, "the broker cannot delay; start it with schedulerSupport=\"true\""};
    for (auto& waiting : letters_) {
        if (waiting.delayed) answer(waiting, &error);
    }
    drop_answered();
    return awaited_ + uncommitted_ < letters_.size();
}

void Outflow::put(const Letter& letter, std::string_view mode) {
    out_.append(head_).append(mode).append(*letter.bytes, letter.offset, letter.size);
}

void Outflow::commit() {
    if (uncommitted_ == 0) return;
    put_frame(out_, "COMMIT", {{"transaction", std::to_string(transactions_)}, {"receipt", "committed"}});
    awaited_ = std::exchange(uncommitted_, 0);
    uncommitted_bytes_ = 0;
    lone_ = false;
}

Instant Outflow::expire(Instant now) {
    if (unanswered_ == 0) next_deadline_ = never;
    if (now < next_deadline_) return next_deadline_;
    next_deadline_ = never;
    const auto error = lateness();
    for (std::size_t i = 0; i < letters_.size(); ++i) {
        auto& letter = letters_[i];
        if (letter.answered()) continue;
        if (letter.deadline > now) {
            next_deadline_ = std::min(next_deadline_, letter.deadline);
            continue;
        }
        letter.exposed = letter.exposed || i < awaited_ + uncommitted_;
        answer(letter, &error);
    }
    drop_answered();
    // Each pass reads every letter, and in a steady stream each has a deadline of its own.
    return next_deadline_ = std::max(next_deadline_, now + 5ms);
}

Error Outflow::lateness() const {
    if (trouble_) return *trouble_;
    const auto* hint = awaited_ > 1 ? ", or the queue's memory limit may need a lower transaction_size" : "";
    return {ErrorCode::timeout, std::string{"ActiveMQ did not confirm it in time; it may be out of room"} + hint};
}

void Outflow::disconnected() {
    for (; awaited_ > 0; --awaited_) letters_[awaited_ - 1].exposed = true;
    uncommitted_ = uncommitted_bytes_ = 0;
    trusted_ = false;
    scheduler_.reset();
    drop_answered();
}

void Outflow::down(const net::Outage& outage) {
    trouble_ = outage.error;
    if (!outage.error.retryable()) fail_all(outage.error);
}

void Outflow::fail_all(const Error& error) {
    for (auto& letter : letters_) answer(letter, &error);
    letters_.clear();
}

void Outflow::answer(Letter& letter, const Error* error) {
    if (letter.answered()) return;
    if (error != nullptr) error = &errors_.emplace_back(letter.exposed ? error->with_unknown_outcome() : *error);
    receipts_.push_back({letter.ticket, error});
    letter.bytes.reset();
    --unanswered_;
}

void Outflow::drop_answered() {
    const auto waiting = letters_.begin() + static_cast<std::ptrdiff_t>(awaited_ + uncommitted_);
    letters_.erase(std::remove_if(waiting, letters_.end(), [](const Letter& letter) { return letter.answered(); }),
                   letters_.end());
}

void Outflow::stop() {
    disconnected();
    fail_all(lateness());
}

void Outflow::deliver_receipts() {
    if (receipts_.empty()) return;
    outbox_.confirmed(receipts_);
    receipts_.clear();
    errors_.clear();
}

}  // namespace millrace::stomp
