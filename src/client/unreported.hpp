#pragma once

#include <algorithm>
#include <exception>
#include <map>
#include <thread>
#include <utility>

namespace millrace::detail {

/// The first failure of each thread's sends that had no callback. The thread itself always hears of it. So does the
/// first other thread to ask, since the sender may never flush.
class Unreported {
public:
    void add(std::thread::id sender, std::exception_ptr failure) {
        auto& entry = failures_[sender];
        if (!entry.failure || entry.told) entry = {std::move(failure)};
    }

    std::exception_ptr take() {
        if (auto own = failures_.extract(std::this_thread::get_id())) return own.mapped().failure;
        for (auto& [sender, entry] : failures_) {
            if (!std::exchange(entry.told, true)) return entry.failure;
        }
        return nullptr;
    }

    std::exception_ptr peek() const {
        const auto found = std::ranges::find_if(failures_, [](const auto& each) { return !each.second.told; });
        return found == failures_.end() ? nullptr : found->second.failure;
    }

private:
    struct Entry {
        std::exception_ptr failure;
        bool told = false;
    };

    std::map<std::thread::id, Entry> failures_;
};

}  // namespace millrace::detail
