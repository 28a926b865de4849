#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drivers/stomp/errand.hpp"
#include "net/protocol.hpp"

namespace millrace::stomp {

/// An encoded message, from `send` until its receipt.
struct Letter {
    bool answered() const { return bytes == nullptr; }

    std::shared_ptr<const std::string> bytes{};  ///< Shared with those sent at about the same time.
    std::size_t offset = 0, size = 0;
    std::uint64_t ticket = 0;
    Deadline deadline{};
    bool delayed = false;
    bool exposed = false;  ///< The broker may have taken it.
    bool suspect = false;  ///< It goes alone, to see whether it was the one that the broker refused.
};

/// Writes a producer's messages in order, and answers each. One thread.
///
/// The broker syncs its disk once for a message on its own, or once for a transaction. While it does, what comes in is
/// written to the next transaction. That is committed only when the receipt is back, so a refusal cannot reorder
/// messages, and a lost connection leaves one commit in doubt.
class Outflow {
public:
    Outflow(std::string& out, const Destination& destination, std::size_t transaction_size, driver::Outbox& outbox);

    std::size_t unanswered() const { return unanswered_; }

    void add(Letter letter);

    /// Answers a message that will not be sent. With no error, it is confirmed.
    void skip(std::uint64_t ticket, const std::optional<Error>& error);

    /// Throws Error if the connection must be dropped.
    void hear(const Frame& frame);

    /// For an open session. Throws Error if the connection must be dropped.
    void write();

    /// Fails those that are past their deadline, and returns when to look again.
    Instant expire(Instant now);

    void disconnected();
    void down(const net::Outage& outage);

    /// Fails every message. The connection must be gone.
    void stop();

    void deliver_receipts();

private:
    void on_error(const Frame& frame);
    bool clear_to_write(const Letter& letter);
    void put(const Letter& letter, std::string_view mode);
    void commit();
    void answer(Letter& letter, const Error* error);
    void fail_all(const Error& error);
    void drop_answered();
    Error lateness() const;

    std::string& out_;
    const bool to_callers_;  ///< Each letter starts with its destination, and goes alone since that may be gone.
    const std::string head_;
    const std::size_t transaction_size_;
    driver::Outbox& outbox_;

    /// First those whose receipt is awaited, then those in the open transaction, then those that wait.
    std::deque<Letter> letters_;
    std::size_t awaited_ = 0, uncommitted_ = 0, uncommitted_bytes_ = 0;
    std::size_t unanswered_ = 0;
    Instant next_deadline_ = never;

    std::uint64_t transactions_ = 0;
    std::string transaction_;  ///< The header line of the open one.
    bool lone_ = false;        ///< The awaited receipt is for one message outside any transaction.
    bool trusted_ = false;     ///< The last message on this connection was taken. Until then each goes alone.
    std::optional<SchedulerCheck> scheduler_;
    std::optional<Error> trouble_;  ///< Why there is no connection.

    std::vector<driver::Receipt> receipts_;
    std::deque<Error> errors_;  ///< Those that the receipts point to.
};

}  // namespace millrace::stomp
