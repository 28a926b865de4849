#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/alarm.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// Enqueues one job on the ticks of its schedules. It owns no thread: one calls `open`, and another `step`.
class Timetable {
public:
    Timetable(std::shared_ptr<const Plan> plan, std::shared_ptr<Alarm> alarm);

    const Plan& plan() const { return *plan_; }

    /// Blocks. Throws Error, which is retryable if the broker is out of reach.
    void open(Deadline deadline);

    /// It is open, and the last tick that it sent did not fail. Any thread may ask.
    bool ready() const { return opened_ && !failing_; }

    /// Returns when it next needs to be called, unless the alarm rings first.
    Instant step(Instant now);

private:
    /// Written by the driver's thread.
    struct Receipt {
        std::atomic<bool> came = false;
        std::optional<Error> error;
    };

    struct Entry {
        const Schedule* schedule = nullptr;
        Timestamp next{};
        std::optional<Timestamp> due{};  ///< A tick to send. A later one takes its place.
        Timestamp sent{};
        std::shared_ptr<Receipt> receipt{};  ///< Set while `sent` is on its way.
        Instant retry_at{};
    };

    void take_receipt(Entry& entry, Instant now);
    void send(Entry& entry, Timestamp tick) const;

    const std::shared_ptr<const Plan> plan_;
    const std::shared_ptr<Alarm> alarm_;
    const Clock& clock_;
    std::vector<Entry> entries_;
    bool keeps_unique_ = false;  // Set before `opened_`.
    std::atomic<bool> opened_ = false, failing_ = false;
};

}  // namespace millrace::detail
