#pragma once

#include <millrace/message.hpp>
#include <millrace/outcome.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/access.hpp"
#include "core/clock.hpp"
#include "core/marks.hpp"
#include "runtime/crash_journal.hpp"

namespace millrace::detail {

struct Plan;
class Station;  // NOLINT(*-virtual-class-destructor): it is final

/// A handler's result, other than success.
struct Fault {
    static constexpr std::size_t no_handler = std::numeric_limits<std::size_t>::max();

    std::size_t handler = no_handler;
    Outcome outcome = Outcome::release();
    std::exception_ptr exception{};
    bool undecodable = false;
};

/// Why an attempt's stop token has fired. A later reason replaces an earlier one in this list.
enum class Cancel { none, timeout, grace, lost };

/// So many attempts that have outlasted their handlers are sure of a cell in the crash journal.
inline constexpr std::size_t noted_attempts = 4096;

/// One try at one message. If it simply succeeds, the same object is used for another.
/// A driver's thread may drop the last reference, so it owns nothing that waits for a driver.
struct Attempt : std::enable_shared_from_this<Attempt> {
    Attempt(const std::shared_ptr<const Plan>& of, std::shared_ptr<Station> at, Message blank)
        : plan(of.get()), weak_plan(of), station(std::move(at)), message(std::move(blank)) {}

    const driver::Incoming& item() const { return Access::incoming(message); }

    /// Nothing has befallen it that would show in the next message. It needs the station's lock.
    bool is_reusable() const {
        return faults.empty() && !early && !stop_source && !batch_stop_source && cancel == Cancel::none &&
               !saw_stopping && !traced && finals.empty();
    }

    void let_go_of_message() {
        ever_deferred = false;
        Access::show(message, nullptr, {});
    }

    const Plan* const plan;  ///< For slots only. A Completion may outlive the plan.
    const std::weak_ptr<const Plan> weak_plan;
    const std::shared_ptr<Station> station;

    // Written by the slot that runs the handlers.
    Message message;
    int slot = 0;
    marks::Progress progress;
    bool early = false;     ///< It came before it was due, so no handler has run.
    bool deferred = false;  ///< The handler that is running has called `defer`.
    bool ever_deferred = false;
    bool alone = false;     ///< It may crash the process, so it joins no batch.
    bool gathered = false;  ///< It has yet to go through the batch handler.
    std::vector<std::pair<std::size_t, std::function<void(const Outcome&)>>> finals;  ///< With their handlers.
    CrashNote note;  ///< Set for as long as the user's code may be at work on the message.

    std::atomic<bool> saw_stopping = false, saw_stop_token = false, traced = false;
    std::atomic<bool> eventful = false;  ///< It has had a fault, a Completion or a publish.
    std::atomic<Cancel> cancel = Cancel::none;

    // Guarded by the station's lock, until the attempt is given to a slot for its verdict.
    Instant started, ended;
    bool probe = false;    ///< It tells whether the circuit breaker may close.
    bool overdue = false;  ///< Past its timeout, whatever else has cancelled it.
    int open = 0;          ///< The run of the handlers, each Completion and each unconfirmed publish.
    int publishing = 0;    ///< How many of those are publishes, which wait for a broker and have their own timeout.
    std::vector<Fault> faults;
    std::optional<std::stop_source> stop_source, batch_stop_source;
    std::map<std::size_t, std::string> traceparents;  ///< By handler, from `Context::trace`.
};

using Attempts = std::vector<std::shared_ptr<Attempt>>;

}  // namespace millrace::detail
