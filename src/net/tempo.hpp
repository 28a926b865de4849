#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "net/heat.hpp"
#include "net/hurry.hpp"

namespace millrace::net {

/// Decides how promptly a producer's link acts: at once for callers who wait for their receipts, and at a pace that
/// saves wake-ups for those who stream. The producer's lock must be held for all but `pace`.
class Tempo {
public:
    /// On the sender's thread. Says how to wake the link for them.
    Hurry sent(std::size_t messages) {
        return senders_.note(std::exchange(sent_, sent_ + messages) - answered_.load(std::memory_order_relaxed));
    }

    /// Somebody waits for all that has been sent.
    void hurry() { awaited_ = sent_; }

    /// On the loop's thread, as it takes all that has been sent.
    void collect(Instant now) {
        collected_ = sent_;
        collected_awaited_ = awaited_;
        heat_.add(senders_.take_streamed(), now);
    }

    /// On the loop's thread, before the receipts go out. Empty if nothing is going on.
    std::optional<Duration> pace(std::size_t unanswered, Instant now) {
        constexpr std::chrono::milliseconds beat{1};
        const auto answered = collected_ - unanswered;
        if (answered_.exchange(answered, std::memory_order_relaxed) < collected_awaited_) heat_ = {};
        if (const auto beats = unanswered / Senders::deep_backlog; beats > 0)
            return beat * std::min<std::size_t>(beats, 4);
        if (heat_.hot(now)) return beat;
        return unanswered > 0 ? std::optional{Duration{}} : std::nullopt;
    }

private:
    std::uint64_t sent_ = 0, awaited_ = 0;
    Senders senders_;

    std::atomic<std::uint64_t> answered_ = 0;

    // The loop's own.
    std::uint64_t collected_ = 0, collected_awaited_ = 0;
    Heat heat_;
};

}  // namespace millrace::net
