#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/alarm.hpp"
#include "runtime/flow.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// Where the driver, the slots and the supervisor of one handle meet: its Flow, the lock on it, and the wake-ups.
class Station final : public driver::Inbox, public std::enable_shared_from_this<Station> {
public:
    /// What the driver has said of its link and its backlog.
    struct Link {
        bool up = false;
        std::optional<Error> down;
        std::uint64_t connects = 0;
        std::uint64_t probe = 0;
        driver::Backlog backlog = driver::Backlog::unknown;
    };

    /// The plan must outlive the slots' work.
    Station(const std::shared_ptr<const Plan>& plan, const Terms& terms);

    const Clock& clock() const { return *clock_; }

    /// Runs `edit` on the flow under the lock, and wakes whoever then has something to do.
    template <class Edit>
    void change(Edit edit) {
        std::unique_lock lock{mutex_};
        edit(flow_);
        announce(lock);
    }

    /// Blocks a slot until there is a task, and then says true; false once there never will be.
    bool wait_for_task();

    void wait_until_finished();

    Link link() const;

    /// The link's changes since the last call; null where it came up.
    std::vector<std::optional<Error>> take_link_changes();

    std::stop_token stopping() const { return stopping_.get_token(); }

    /// Runs users' stop callbacks, so call it under no lock.
    void stop();

    void link(const Error* down) noexcept override;
    void deliver(driver::Batch batch) noexcept override;
    void lost(driver::Token first, driver::Token last) noexcept override;
    void probed(std::uint64_t ticket, driver::Backlog backlog) noexcept override;

private:
    void announce(std::unique_lock<std::mutex>& lock) {
        const bool step = flow_.wants_step();
        // One slot at a time: the one that wakes passes the word on if it leaves work behind.
        const bool wake = sleeping_slots_ > 0 && flow_.has_task() && !std::exchange(slot_waking_, true);
        const bool finished = flow_.finished();
        lock.unlock();
        if (wake) work_.notify_one();
        if (finished) work_.notify_all();
        if (step) alarm_->ring();
    }

    const std::shared_ptr<Alarm> alarm_;
    const std::shared_ptr<const Clock> clock_;
    std::stop_source stopping_;

    mutable std::mutex mutex_;  // Guards all below.
    std::condition_variable work_;
    int sleeping_slots_ = 0;
    bool slot_waking_ = false;
    Flow flow_;
    Link link_;
    std::vector<std::optional<Error>> link_changes_;
};

}  // namespace millrace::detail
