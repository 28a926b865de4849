#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

namespace millrace::sqlite {

/// Keeps time for a thread whose calls to the disk can neither time out nor be interrupted.
class Watchdog {
public:
    /// `overdue` runs on the watchdog's thread, about ten times a second while one Watch lasts.
    explicit Watchdog(std::function<void()> overdue);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    /// One at a time. Its end waits for an `overdue` that has begun.
    class Watch {
    public:
        explicit Watch(Watchdog& watchdog);
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;
        ~Watch();

    private:
        Watchdog& watchdog_;
    };

private:
    void run();

    std::function<void()> overdue_;

    std::mutex mutex_;         // Guards this block.
    std::uint64_t edges_ = 0;  // Odd during a Watch.
    bool asleep_ = false;
    bool stopping_ = false;
    std::condition_variable signal_;

    std::thread thread_;
};

}  // namespace millrace::sqlite
