#pragma once

#include <cstddef>
#include <thread>
#include <utility>

namespace millrace::net {

enum class Hurry : bool { no, yes };

/// Tells a thread that streams its messages from those that may be waiting for a receipt. One thread at a time.
class Senders {
public:
    /// Behind this many unconfirmed messages, a millisecond more goes unnoticed.
    static constexpr std::size_t deep_backlog = 512;

    /// For a send by this thread, behind `open` unconfirmed messages. It streams if the last of those is its own.
    Hurry note(std::size_t open) {
        const auto sender = std::this_thread::get_id();
        const bool streaming = std::exchange(last_sender_, sender) == sender && open > 0;
        streamed_ += streaming ? 1 : 0;
        return streaming || open >= deep_backlog ? Hurry::no : Hurry::yes;
    }

    /// How many sends have been streamed since the last call.
    std::size_t take_streamed() { return std::exchange(streamed_, 0); }

private:
    std::thread::id last_sender_;
    std::size_t streamed_ = 0;
};

}  // namespace millrace::net
