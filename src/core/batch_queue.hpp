#pragma once

#include <millrace/record.hpp>

#include <cstddef>
#include <deque>
#include <memory>
#include <utility>

namespace millrace {

/// Deliveries that wait their turn, still in the batches that they came in.
class BatchQueue {
public:
    bool empty() const { return size_ == 0; }
    std::size_t size() const { return size_; }

    void push_back(driver::Batch batch) {
        size_ += batch.items.size();
        if (!batch.items.empty()) batches_.push_back(std::move(batch));
    }

    /// The first delivery, as a batch of one. If `spare` shares its storage, that saves counting a reference.
    driver::Batch pop_front(std::shared_ptr<const void> spare = {}) {
        auto& first = batches_.front();
        if (spare != first.storage) spare = first.storage;
        driver::Batch one{first.items.first(1), std::move(spare)};
        first.items = first.items.subspan(1);
        if (first.items.empty()) batches_.pop_front();
        --size_;
        return one;
    }

    /// Visits every delivery in order, and drops those for which `unwanted` says true.
    template <class Predicate>
    void erase_if(Predicate unwanted) {
        const auto batches = std::exchange(batches_, {});
        size_ = 0;
        for (const auto& [items, storage] : batches) {
            std::size_t start = 0;
            for (std::size_t i = 0; i <= items.size(); ++i) {
                if (i < items.size() && !unwanted(items[i])) continue;
                if (i > start) push_back({items.subspan(start, i - start), storage});
                start = i + 1;
            }
        }
    }

private:
    std::deque<driver::Batch> batches_;
    std::size_t size_ = 0;
};

}  // namespace millrace
