#pragma once

#include <millrace/driver.hpp>

#include <bitset>
#include <map>
#include <utility>

#include "drivers/memory/pages.hpp"

namespace millrace::memory {

/// The deliveries that one reader has yet to settle, by the page that they are in.
class Loans {
public:
    std::size_t size() const { return size_; }
    std::size_t bytes() const { return bytes_; }

    /// A run of one page, whose bodies take `bytes`.
    void add(const driver::Batch& run, std::size_t bytes) {
        const std::span page = static_cast<const BatchStorage*>(run.storage.get())->items;
        auto& loan = loans_[page.front().token];
        if (loan.open.none()) loan = {page.data(), run.storage};
        loan.open |= ~Bits{} >> (Pages::page_items - run.items.size()) << (run.items.data() - page.data());
        size_ += run.items.size();
        bytes_ += bytes;
    }

    /// Ends the loan of each delivery that has one, and calls `each(verb, item, storage)` for it.
    template <class Each>
    void settle(std::span<const driver::Settlement> settlements, Each each) {
        auto at = loans_.end();
        for (const auto& [token, verb] : settlements) {
            if (!is_open(at, token)) {
                at = loans_.upper_bound(token);
                if (at == loans_.begin() || !is_open(--at, token)) continue;
            }
            auto& loan = at->second;
            const auto index = token.sequence - at->first.sequence;
            --size_;
            bytes_ -= loan.items[index].record.body.size();
            each(verb, loan.items[index], loan.storage);
            if (loan.open.reset(index).none()) at = loans_.erase(at);
        }
    }

    void return_all_to(Pages& pages) {
        for (const auto& [first, loan] : std::exchange(loans_, {})) {
            for (std::size_t i = 0; i < Pages::page_items; ++i) {
                if (loan.open[i]) pages.put_back({{loan.items + i, 1}, loan.storage});
            }
        }
        size_ = bytes_ = 0;
    }

private:
    using Bits = std::bitset<Pages::page_items>;

    struct Loan {
        const driver::Incoming* items = nullptr;
        std::shared_ptr<const void> storage{};
        Bits open{};
    };
    using Map = std::map<driver::Token, Loan>;

    bool is_open(Map::const_iterator at, const driver::Token& token) const {
        if (at == loans_.end() || token.epoch != at->first.epoch || token.lane != at->first.lane) return false;
        const auto index = token.sequence - at->first.sequence;
        return index < Pages::page_items && at->second.open[index];
    }

    Map loans_;  // By the first token of the page.
    std::size_t size_ = 0, bytes_ = 0;
};

}  // namespace millrace::memory
