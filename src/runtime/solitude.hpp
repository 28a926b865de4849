#pragma once

#include <chrono>
#include <stop_token>

namespace millrace::detail {

class Station;  // NOLINT(*-virtual-class-destructor): it is final

/// While one exists and is `gained`, no worker in this process starts a handler. A slot makes it for a message that may
/// crash the process, so that a crash can be put down to that message.
class Solitude {
public:
    /// How long others get to finish. They may be stuck, or waiting for a message that is being held back. If they are
    /// merely slow, another crash makes suspects of them too, and then they take turns.
    static constexpr std::chrono::seconds patience{5};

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

    /// Blocks until the other slots have finished, patience runs out, or stopping begins.
    explicit Solitude(const std::stop_token& stopping);
    Solitude(const Solitude&) = delete;
    Solitude& operator=(const Solitude&) = delete;
    ~Solitude();

    bool gained() const { return gained_; }

private:
    bool gained_ = false;
};

}  // namespace millrace::detail
