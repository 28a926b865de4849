#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace millrace::memory {

/// The unique keys that one queue holds: once for each message that has the key, and once for each `unique_for`.
class UniqueKeys {
public:
    bool empty() const { return holds_.empty(); }

    bool holds(std::string_view key, Instant now) {
        while (!timed_.empty() && timed_.begin()->first <= now) drop(timed_.extract(timed_.begin()).mapped());
        return holds_.contains(key);
    }

    void hold(std::string_view key) { ++holds_[std::string{key}]; }

    void hold_until(std::string_view key, Instant time) {
        hold(key);
        timed_.emplace(time, key);
    }

    void drop(std::string_view key) {
        if (const auto found = holds_.find(key); found != holds_.end() && --found->second == 0) holds_.erase(found);
    }

private:
    std::map<std::string, std::size_t, std::less<>> holds_;
    std::multimap<Instant, std::string> timed_;
};

}  // namespace millrace::memory
