#pragma once

#include <millrace/batch.hpp>
#include <millrace/context.hpp>
#include <millrace/log.hpp>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace millrace::child {

using Report = std::function<void(LogLevel, std::string_view)>;

/// One call of a handler, on a message or a batch: all that this folder knows of the runtime beyond the public API.
/// It is valid until the handler has returned and its Completion is complete.
class Call {
public:
    explicit Call(Context& context);
    explicit Call(BatchContext& batch);

    // For any thread.

    std::optional<Duration> timeout() const { return timeout_; }
    bool timed_out() const;

    /// The broker has taken it back, or the grace period is over.
    bool cancelled() const;

    bool stopping() const;

    /// The command has not begun on it yet, so its timeout starts afresh.
    void restart_timeout() const;

    // For its slot.

    /// Whether it may finish later: no other handler is to run after it, its failure would not have to keep the next
    /// message from starting, and no test harness is driving it.
    bool may_defer() const;

    /// Writes to the handle's log, and may be kept.
    Report report() const;

    /// Ends the worker as a failure.
    void fail_worker(std::string_view why) const;

private:
    std::vector<detail::Attempt*> attempts_;
    std::optional<Duration> timeout_;
    bool real_time_ = false;
};

}  // namespace millrace::child
