#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace millrace::detail {

/// The keys that some message has to itself, and for each, the messages that wait behind it. No key is no lane.
class KeyLanes {
public:
    std::size_t waiting() const { return waiting_; }

    bool any_behind(std::string_view key) const {
        const auto lane = lanes_.find(key);
        return lane != lanes_.end() && !lane->second.empty();
    }

    /// True if the message, a batch of one, now has its key. Otherwise it is taken, to wait.
    bool enter(driver::Batch& one) {
        const auto key = one.items.front().record.key;
        if (key.empty()) return true;
        if (const auto lane = lanes_.find(key); lane != lanes_.end()) {
            lane->second.push_back(std::move(one));
            ++waiting_;
            return false;
        }
        if (spare_.empty()) {
            lanes_.try_emplace(std::string{key});
        } else {
            spare_.back().key() = key;
            lanes_.insert(std::move(spare_.back()));
            spare_.pop_back();
        }
        return true;
    }

    /// Passes the key to the next message in its lane, if there is one.
    std::optional<driver::Batch> leave(std::string_view key) {
        const auto lane = key.empty() ? lanes_.end() : lanes_.find(key);
        if (lane == lanes_.end()) return std::nullopt;
        if (lane->second.empty()) {
            spare_.push_back(lanes_.extract(lane));
            return std::nullopt;
        }
        auto next = std::move(lane->second.front());
        lane->second.pop_front();
        --waiting_;
        return next;
    }

    /// Drops the waiting messages for which `unwanted` says true.
    template <class Predicate>
    void erase_if(Predicate unwanted) {
        for (auto& [key, lane] : lanes_) {
            waiting_ -= lane.remove_if([&](const driver::Batch& one) { return unwanted(one.items.front()); });
        }
    }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    using Lanes = std::unordered_map<std::string, std::list<driver::Batch>, Hash, std::equal_to<>>;

    Lanes lanes_;
    std::vector<Lanes::node_type> spare_;  // So that a key which nothing waits for costs no allocation.
    std::size_t waiting_ = 0;
};

}  // namespace millrace::detail
