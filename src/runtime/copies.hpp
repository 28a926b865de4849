#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/clock.hpp"

namespace millrace::detail {

/// A retry or dead letter on its way to the broker. Its original stays unacked until it is confirmed.
struct Copy {
    driver::Token token() const { return batch.items.front().token; }

    driver::Batch batch{};
    bool dead = false;
    Instant due{};  ///< For a retry: when it may next be handled.
    int failures = 0;
    std::uint64_t ticket = 0;
};

/// The copies of one handle, from when they are made until their receipts come.
class Copies {
public:
    std::size_t size() const { return unsent_.size() + sent_.size(); }

    void send_at(Instant time, Copy copy) { unsent_.emplace(time, std::move(copy)); }

    Instant next_send() const { return unsent_.empty() ? never : unsent_.begin()->first; }

    /// Gives tickets to those whose time has come, and counts them as sent.
    void take_due(Instant now, std::vector<Copy>& due) {
        while (!unsent_.empty() && next_send() <= now) {
            auto node = unsent_.extract(unsent_.begin());
            node.mapped().ticket = ++last_ticket_;
            due.push_back(node.mapped());
            sent_.emplace(last_ticket_, std::move(node.mapped()));
        }
    }

    /// Empty if the copy has been erased meanwhile.
    std::optional<Copy> answered(std::uint64_t ticket) {
        auto node = sent_.extract(ticket);
        if (!node) return std::nullopt;
        return std::move(node.mapped());
    }

    template <class Predicate>
    void erase_if(Predicate unwanted) {
        std::erase_if(unsent_, [&](const auto& entry) { return unwanted(entry.second); });
        std::erase_if(sent_, [&](const auto& entry) { return unwanted(entry.second); });
    }

private:
    std::multimap<Instant, Copy> unsent_;
    std::map<std::uint64_t, Copy> sent_;
    std::uint64_t last_ticket_ = 0;
};

}  // namespace millrace::detail
