#pragma once

#include <millrace/message.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <string_view>
#include <unordered_set>

namespace millrace::detail {

/// Knows a message that comes again because its ack was lost with the link, so that it is counted once.
class Repeats {
public:
    /// Notes that the message is being acked. True if it has been before.
    bool acked_before(const Message& message) {
        const auto print = std::hash<std::string_view>{}(message.id().empty() ? message.body() : message.id());
        if (recent_.size() == remembered) recent_.pop_front();
        recent_.push_back(print);
        return !doubtful_.empty() && !doubtful_.extract(print).empty();
    }

    void link_lost() { doubtful_ = {recent_.begin(), recent_.end()}; }

private:
    static constexpr std::size_t remembered = 32768;  // Several of the deepest windows.

    std::deque<std::size_t> recent_;
    std::unordered_multiset<std::size_t> doubtful_;
};

}  // namespace millrace::detail
