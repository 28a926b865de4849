// The part of a Flow that gathers attempts for a batch handler. Each has been through its other handlers and its
// middleware, and stays open, with its key, until its batch has run.

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/flow.hpp"

namespace millrace::detail {

void Flow::gather(const std::shared_ptr<Attempt>& attempt, Instant now) {
    attempt->started = never;  // The wait does not count toward its timeout.
    if (gathered_.empty()) {
        batch_due_ = after(now, settings_.batch_wait);
        batch_overdue_ = batch_due_ <= now;
        wants_step_ = true;
    }
    gathered_.push_back(attempt);
    ++in_batches_;
}

bool Flow::is_batch_ready() const {
    if (std::cmp_greater_equal(gathered_.size(), settings_.batch_max)) return true;
    if (can_start()) return false;
    // Waiting is no use if what is here keeps the rest from coming.
    const auto holds_up_its_key = [this](const auto& attempt) { return lanes_.any_behind(attempt->item().record.key); };
    const bool stuck = runnable() == 0 && busy_slots_ == 0 &&
                       (window_full() || (lanes_.waiting() > 0 && std::ranges::any_of(gathered_, holds_up_its_key)));
    return batch_overdue_ || stuck || stopping_ || admission_.probing() || admission_.spent();
}

Flow::Task Flow::start_batch(int slot, Instant now) {
    auto& taker = slots_[slot];
    const auto end = gathered_.begin() + std::min<std::ptrdiff_t>(std::ssize(gathered_), settings_.batch_max);
    std::move(gathered_.begin(), end, std::back_inserter(taker.batch));
    gathered_.erase(gathered_.begin(), end);
    if (gathered_.empty()) batch_due_ = never;
    for (const auto& attempt : taker.batch) {
        attempt->slot = slot;
        attempt->started = now;
    }
    if (settings_.timeout) wants_step_ = true;
    taker.batch_started = now;
    taker.busy = true;
    ++busy_slots_;
    ++batching_slots_;
    return {.batch = &taker.batch};
}

void Flow::batch_returned(int slot, Instant now) {
    auto& taker = slots_[slot];
    taker.busy = false;
    --busy_slots_;
    --batching_slots_;
    active_ = wants_step_ = true;
    tuner_.handled(now - taker.batch_started, taker.batch.size());
    in_batches_ -= taker.batch.size();
    for (const auto& attempt : taker.batch) {
        attempt->gathered = false;
        attempt->ended = now;
        close_part(attempt);
    }
    taker.batch.clear();
}

}  // namespace millrace::detail
