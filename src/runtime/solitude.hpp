#pragma once

#include <chrono>
#include <stop_token>

namespace millrace::detail {

class Station;  // NOLINT(*-virtual-class-destructor): it is final

/// While one exists and is `gained`, no worker in this process starts a handler. A slot makes it for a message that may
/// crash the process, so that a crash can be put down to that message.
class Solitude {
public:
    static constexpr std::chrono::seconds patience_with_deferred{5};

    /// Puts a station among those that are hushed, for as long as this exists.
    class Member {
    public:
        explicit Member(Station& station);
        Member(const Member&) = delete;
        Member& operator=(const Member&) = delete;
        ~Member();

    private:
        Station& station_;
    };

    /// Blocks until the other slots have finished, or stopping begins.
    explicit Solitude(const std::stop_token& stopping);
    Solitude(const Solitude&) = delete;
    Solitude& operator=(const Solitude&) = delete;
    ~Solitude();

    bool gained() const { return gained_; }

    /// False if deferred work is still going on, which may be waiting for more messages and so was not waited out.
    bool complete() const { return complete_; }

private:
    bool holding_ = false, gained_ = false, complete_ = false;
};

}  // namespace millrace::detail
