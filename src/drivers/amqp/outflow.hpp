#pragma once

#include <millrace/driver.hpp>

#include <memory>
#include <optional>
#include <string>

#include "drivers/amqp/assembler.hpp"
#include "drivers/amqp/backlog.hpp"
#include "drivers/amqp/errand.hpp"
#include "net/backoff.hpp"

namespace millrace::amqp {

/// Publishes a backlog on one channel, and decides what each confirm, return and refusal means for it.
class Outflow final : private Channel::Listener {
public:
    /// The address and the backlog outlive it.
    Outflow(Session& session, const driver::Address& address, driver::Declare declare, Backlog& backlog);

    /// Writes what it can, and fails what is overdue. Returns when to step again.
    Instant step(Instant now);

    void disconnected();
    void down(const net::Outage& outage);

    /// Fails all that is left, and closes its channels.
    void stop();

private:
    enum class Task : std::uint8_t { attach, build_ladder };

    void heard(const Frame& frame) override;
    void refused(const Reply& reply) override;
    void on_confirm(const Frame& frame);
    void on_return();

    void advance(Instant now);
    bool is_prepared_for(const Letter& letter) const;
    void start(Task task);
    void end_errand();
    bool must_wait(const Letter& letter) const;
    std::optional<Error> fault_in(const Letter& letter) const;
    void write(const Letter& letter);
    void suspect_direct_reply(Letter& letter);
    void start_over();
    Error overdue() const;

    Session& session_;
    const driver::Address& address_;
    const driver::Declare declare_;
    const bool to_topic_, to_callers_;
    const std::string queue_;
    Backlog& backlog_;
    Channel channel_;
    Assembler returns_;

    std::unique_ptr<Errand> errand_;
    Task task_ = Task::attach;
    bool attached_ = false, exchange_gone_ = false;
    std::uint64_t checking_through_ = 0;  ///< The last serial that the errands in progress vouch for.
    std::uint64_t checked_through_ = 0;   ///< Delayed messages up to this serial may go.
    std::uint64_t last_confirmed_ = 0;    ///< The latest serial that the broker has taken.
    ladder::Rungs needed_rungs_ = 0, made_rungs_ = 0;

    bool resend_ = false;      ///< Something was returned or rejected, so start over once the confirms are in.
    bool held_alone_ = false;  ///< The last message written is a suspect.
    bool setback_ = false;     ///< Back off before the next try.
    std::size_t size_limit_ = max_body;                 ///< Lowered when the broker names its own.
    std::size_t proven_size_ = std::size_t{64} * 1024;  ///< A larger body might be refused.
    std::optional<Error> trouble_;                      ///< Why nothing is being confirmed.
    net::Backoff backoff_;
    Instant retry_at_{};
};

}  // namespace millrace::amqp
