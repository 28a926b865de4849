#include "drivers/sqlite/holdings.hpp"

#include <algorithm>

#include "core/marks.hpp"

namespace millrace::sqlite {

using driver::Settlement;

void Holdings::add(Claimed& claimed) {
    for (std::size_t i = 0; i < claimed.positions.size(); ++i) {
        auto& item = claimed.storage->items[i];
        item.token = token(++sequence_);
        held_.push_back({.sequence = sequence_,
                         .position = claimed.positions[i],
                         .bytes = item.record.body.size(),
                         .stored = stored_size(item.record),
                         .unique = !marks::value_of(item.record, driver::headers::unique).empty()});
        bytes_ += item.record.body.size();
    }
}

void Holdings::settle(std::span<Settlement> settlements) {
    if (settlements.empty()) return;
    if (!std::ranges::is_sorted(settlements, {}, &Settlement::token)) {
        std::ranges::sort(settlements, {}, &Settlement::token);
    }
    auto next = settlements.begin();
    std::size_t left = 0;
    for (const auto& held : held_) {
        while (next != settlements.end() && next->token < token(held.sequence)) ++next;
        if (next != settlements.end() && next->token == token(held.sequence)) {
            let_go(held, next->verb);
        } else {
            held_[left++] = held;
        }
    }
    held_.resize(left);
}

void Holdings::forget_runs() {
    runs_.clear();
    freed_ = 0;
}

void Holdings::forget_settled() {
    forget_runs();
    kept_.reset();
}

std::optional<Position> Holdings::sample() const {
    if (!runs_.empty()) return runs_.front().first;
    if (!held_.empty()) return held_.front().position;
    return kept_ ? std::optional{kept_->position} : std::nullopt;
}

Room Holdings::room(driver::Window window) const {
    if (held_.size() >= window.messages || (bytes_ > window.bytes && !held_.empty())) return {};
    return {.messages = window.messages - held_.size(), .bytes = window.bytes - bytes_, .first_fits = held_.empty()};
}

std::optional<std::pair<driver::Token, driver::Token>> Holdings::lose() {
    std::optional<std::pair<driver::Token, driver::Token>> range;
    if (!held_.empty()) range.emplace(token(held_.front().sequence), token(held_.back().sequence));
    if (kept_)
        range.emplace(std::min(token(kept_->sequence), range ? range->first : token(sequence_)), token(sequence_));
    held_.clear();
    forget_settled();
    bytes_ = 0;
    ++epoch_;
    return range;
}

void Holdings::let_go(const Held& held, Settlement::Verb verb) {
    bytes_ -= held.bytes;
    if (verb == Settlement::Verb::keep) {
        if (!kept_ || held.sequence < kept_->sequence) kept_ = held;
        return;
    }
    if (verb == Settlement::Verb::ack) freed_ += held.stored;
    if (runs_.empty() || runs_.back().last + 1 != held.position || runs_.back().verb != verb) {
        runs_.push_back({.first = held.position, .verb = verb});
    }
    runs_.back().last = held.position;
    runs_.back().unique = runs_.back().unique || held.unique;
}

}  // namespace millrace::sqlite
