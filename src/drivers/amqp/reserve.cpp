#include "drivers/amqp/reserve.hpp"

#include <algorithm>
#include <utility>

namespace millrace::amqp {
namespace {

struct Loan {
    std::vector<driver::Incoming> items;
    std::vector<std::shared_ptr<const void>> storage;
};

}  // namespace

void Reserve::add(const driver::Batch& batch) {
    for (const auto& item : batch.items) waiting_.push_back({&item, batch.storage});
}

void Reserve::settle(std::vector<driver::Settlement>& settlements) {
    const auto original = [](const Entry& entry) { return entry.item->token; };
    auto passed = settlements.begin();
    for (const auto [token, verb] : settlements) {
        const auto entry = std::ranges::lower_bound(lent_, token.sequence, {}, &Entry::sequence);
        if (entry == lent_.end() || entry->sequence != token.sequence) continue;
        if (verb == driver::Settlement::Verb::release) {
            const auto place = std::ranges::lower_bound(waiting_, original(*entry), {}, original);
            waiting_.insert(place, std::move(*entry));
        } else {
            *passed++ = {original(*entry), verb};
        }
        lent_.erase(entry);
    }
    settlements.erase(passed, settlements.end());
}

driver::Batch Reserve::take(std::size_t window) {
    if (waiting_.empty() || lent_.size() >= window) return {};
    auto loan = std::make_shared<Loan>();
    for (; !waiting_.empty() && lent_.size() < window; waiting_.pop_front()) {
        auto& entry = lent_.emplace_back(std::move(waiting_.front()));
        loan->items.emplace_back(*entry.item).token.sequence = entry.sequence = ++last_sequence_;
        if (loan->storage.empty() || loan->storage.back() != entry.storage) loan->storage.push_back(entry.storage);
    }
    return {.items = loan->items, .storage = std::move(loan)};
}

}  // namespace millrace::amqp
