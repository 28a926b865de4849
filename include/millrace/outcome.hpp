#pragma once

#include <millrace/text.hpp>
#include <millrace/time.hpp>

#include <string>
#include <utility>

namespace millrace {

/// What a handler makes of a message. Returning nothing is `ok()`, and throwing is `error()`.
class Outcome {
public:
    enum class Kind { ok, error, retry_after, reject, release, unavailable };

    /// Done: the message leaves its queue.
    static Outcome ok() noexcept { return Outcome{Kind::ok}; }

    /// Failed: it is tried again after the handle's backoff, until its attempts are used up.
    static Outcome error(Text why) noexcept { return Outcome{Kind::error, std::move(why)}; }

    /// Try again after `delay` rather than the backoff. It counts as an attempt.
    static Outcome retry_after(Duration delay) noexcept { return Outcome{Kind::retry_after, {}, delay}; }

    /// It can never succeed: it goes to the dead-letter queue now.
    static Outcome reject(Text why) noexcept { return Outcome{Kind::reject, std::move(why)}; }

    /// Hand it back as it is, to come again at once or after `delay`. It does not count as an attempt.
    static Outcome release(Duration delay = {}) noexcept { return Outcome{Kind::release, {}, delay}; }

    /// What the handler relies on is down. The handle pauses for `pause`, and then tries one message before it resumes.
    /// It does not count as an attempt.
    static Outcome unavailable(Duration pause) noexcept { return Outcome{Kind::unavailable, {}, pause}; }

    Kind kind() const noexcept { return kind_; }
    bool is_ok() const noexcept { return kind_ == Kind::ok; }
    const std::string& reason() const noexcept { return reason_; }
    Duration delay() const noexcept { return delay_; }

    friend bool operator==(const Outcome&, const Outcome&) = default;

private:
    explicit Outcome(Kind kind) noexcept : kind_(kind) {}
    Outcome(Kind kind, std::string reason, Duration delay = {}) noexcept
        : kind_(kind), reason_(std::move(reason)), delay_(delay) {}

    Kind kind_;
    std::string reason_;
    Duration delay_{};
};

}  // namespace millrace
