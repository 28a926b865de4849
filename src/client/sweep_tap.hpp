#pragma once

#include <millrace/driver.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/alarm.hpp"
#include "core/batch_queue.hpp"

namespace millrace::detail {

/// A sweep's consumer. It keeps what the driver says until the sweep's thread asks, and rings for it.
class Tap final : driver::Inbox {
public:
    struct Status {
        bool up = false;
        std::optional<Error> down;
        std::vector<std::pair<driver::Token, driver::Token>> lost;  ///< Since the last look.
        std::uint64_t probe = 0;                                    ///< The latest that was answered.
        driver::Backlog backlog = driver::Backlog::unknown;
    };

    /// `timeout` bounds the wait at closing.
    Tap(driver::Driver& driver, const driver::Address& address, Duration timeout, Alarm& alarm)
        : timeout_(timeout), alarm_(alarm), consumer_(driver.consume(address, driver::Declare::no, *this)) {}
    Tap(const Tap&) = delete;
    Tap& operator=(const Tap&) = delete;
    ~Tap() { close(); }

    driver::Consumer& consumer() const { return *consumer_; }

    /// Releases what is unsettled or kept. False if the broker may have missed a settlement.
    bool close() { return consumer_->close(deadline_in(status().up ? timeout_ : Duration{})); }

    Status status() {
        const std::scoped_lock lock{mutex_};
        auto status = status_;
        status_.lost.clear();
        return status;
    }

    /// The next delivery, as a batch of one.
    std::optional<driver::Batch> next() {
        const std::scoped_lock lock{mutex_};
        return arrived_.empty() ? std::nullopt : std::optional{arrived_.pop_front()};
    }

private:
    template <class Change>
    void note(Change change) {
        const std::scoped_lock lock{mutex_};
        change();
        alarm_.ring();
    }

    void link(const Error* down) noexcept override {
        note([&] {
            status_.up = down == nullptr;
            status_.down = status_.up ? std::nullopt : std::optional{*down};
        });
    }

    void deliver(driver::Batch batch) noexcept override {
        note([&] { arrived_.push_back(std::move(batch)); });
    }

    void lost(driver::Token first, driver::Token last) noexcept override {
        note([&] {
            arrived_.erase_if([&](const auto& item) { return first <= item.token && item.token <= last; });
            status_.lost.emplace_back(first, last);
        });
    }

    void probed(std::uint64_t ticket, driver::Backlog backlog) noexcept override {
        note([&] {
            status_.probe = ticket;
            status_.backlog = backlog;
        });
    }

    const Duration timeout_;
    Alarm& alarm_;

    std::mutex mutex_;  // Guards the next two.
    Status status_;
    BatchQueue arrived_;

    std::unique_ptr<driver::Consumer> consumer_;
};

}  // namespace millrace::detail
