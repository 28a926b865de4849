#pragma once

#include <millrace/driver.hpp>
#include <millrace/worker.hpp>

#include <limits>
#include <memory>
#include <optional>

#include "runtime/plan.hpp"
#include "runtime/quarantine.hpp"
#include "runtime/solitude.hpp"
#include "runtime/station.hpp"

namespace millrace::detail {

/// One handle at work: it carries out, on the driver and on users' code, what its Flow decides. It owns no thread.
/// `open` comes first and `close` last; between them each slot calls `work` and the supervisor calls `step`.
class Subscription {
public:
    struct Step {
        Instant next = never;
        bool failed = false;
        std::optional<Error> fatal{};  ///< The broker's refusal, where that is why it failed.
    };

    Subscription(std::shared_ptr<const Plan> plan, const Terms& terms);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    const Plan& plan() const { return *plan_; }
    Station& station() const { return *station_; }

    /// Blocks. False if the broker is out of reach and it is worth calling again. `step` reports any failure.
    bool open();

    /// Whether `open` has come to an end one way or the other, at least once.
    bool has_tried() const;

    /// The queue that it reads, as the broker knows it. Empty until it is open.
    std::string identity() const;

    /// Does this slot's tasks, up to `limit`, until there are none just now. Says how many it did.
    std::size_t work(int slot, std::size_t limit = std::numeric_limits<std::size_t>::max());

    Step step(Instant now);

    /// Only while it is open.
    void probe(std::uint64_t ticket) { consumer_->probe(ticket); }

    /// Blocks. False if the broker may not have heard every ack.
    bool close(Deadline deadline);

    HandleHealth health() const;

private:
    void connect();
    void prepare_dead_letters(Deadline deadline) const;
    std::string open_quarantine();
    bool opened() const;
    void send(const Copy& copy, Instant now);
    void log(LogLevel level, std::string_view text) const { plan_->log->write(level, plan_->name, text); }

    const std::shared_ptr<const Plan> plan_;
    const Clock& clock_;
    const std::shared_ptr<Station> station_;
    const Solitude::Member member_;
    std::vector<std::vector<driver::Settlement>> outgoing_;  // For each slot, kept for its memory.

    // Set by `open`, before the flow says that it is open.
    driver::Capabilities capabilities_;
    std::optional<Quarantine> quarantine_;
    std::unique_ptr<driver::Consumer> consumer_;
};

}  // namespace millrace::detail
