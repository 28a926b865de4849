#pragma once

#include <millrace/driver.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "drivers/sqlite/claims.hpp"

namespace millrace::sqlite {

/// One consumer's memory of what it has claimed: which token is which position, and what is settled but not yet
/// written. One thread at a time.
class Holdings {
public:
    /// Neighbouring messages that were settled alike.
    struct Run {
        Position first = 0;
        Position last = 0;
        driver::Settlement::Verb verb = driver::Settlement::Verb::ack;
        bool unique = false;  ///< Some of them hold unique keys.
    };

    /// Gives the items their tokens.
    void add(Claimed& claimed);

    /// Turns acks and releases into `runs`, ignoring tokens that it does not hold. It reorders `settlements`.
    void settle(std::span<driver::Settlement> settlements);

    const std::vector<Run>& runs() const { return runs_; }
    void forget_runs();
    void forget_settled();

    /// The `stored_size` of what `runs` ack.
    std::int64_t freed() const { return freed_; }

    /// A position that the file should show as ours. Claims are evicted all together, so one speaks for the rest.
    std::optional<Position> sample() const;

    /// What `window` leaves free once `runs` are written.
    Room room(driver::Window window) const;

    /// Forgets everything and starts a new epoch. Gives the first and last token of what was unsettled or kept.
    std::optional<std::pair<driver::Token, driver::Token>> lose();

private:
    struct Held {
        std::uint64_t sequence = 0;
        Position position = 0;
        std::size_t bytes = 0;  // Of the body.
        std::int64_t stored = 0;
        bool unique = false;
    };

    driver::Token token(std::uint64_t sequence) const { return {.epoch = epoch_, .sequence = sequence}; }
    void let_go(const Held& held, driver::Settlement::Verb verb);

    std::vector<Held> held_;  // By sequence. Never longer than the window has been.
    std::vector<Run> runs_;
    std::optional<Held> kept_;  // The earliest. The others stay in our claims, and need no memory.
    std::size_t bytes_ = 0;
    std::int64_t freed_ = 0;
    std::uint32_t epoch_ = 0;
    std::uint64_t sequence_ = 0;
};

}  // namespace millrace::sqlite
