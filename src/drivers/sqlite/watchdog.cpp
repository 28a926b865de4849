#include "drivers/sqlite/watchdog.hpp"

#include <chrono>
#include <utility>

namespace millrace::sqlite {
namespace {

constexpr std::chrono::milliseconds interval{100};

}  // namespace

Watchdog::Watchdog(std::function<void()> overdue) : overdue_(std::move(overdue)), thread_([this] { run(); }) {}

Watchdog::~Watchdog() {
    {
        const std::scoped_lock lock{mutex_};
        stopping_ = true;
    }
    signal_.notify_one();
    thread_.join();
}

Watchdog::Watch::Watch(Watchdog& watchdog) : watchdog_(watchdog) {
    const std::scoped_lock lock{watchdog_.mutex_};
    ++watchdog_.edges_;
    if (std::exchange(watchdog_.asleep_, false)) watchdog_.signal_.notify_one();
}

Watchdog::Watch::~Watch() {
    const std::scoped_lock lock{watchdog_.mutex_};
    ++watchdog_.edges_;
}

// It sleeps only after a whole interval with no Watch, so a busy writer never pays for waking it.
void Watchdog::run() {
    std::unique_lock lock{mutex_};
    for (auto seen = edges_; !signal_.wait_for(lock, interval, [&] { return stopping_; }); seen = edges_) {
        if (edges_ != seen) continue;
        if (edges_ % 2 == 1) {
            overdue_();
        } else {
            asleep_ = true;
            signal_.wait(lock, [&] { return stopping_ || !asleep_; });
        }
    }
}

}  // namespace millrace::sqlite
