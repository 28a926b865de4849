#pragma once

#include <millrace/driver.hpp>
#include <millrace/handle.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "client/ledger.hpp"

namespace millrace::detail {

/// Sends to one address: it gives each message an id, bounds the unconfirmed ones, and routes each receipt to whoever
/// waits for it. Any thread may use it.
class Publisher {
public:
    using Listener = Ledger::Listener;
    using Room = Ledger::Room;

    /// Its errors begin with `context`.
    Publisher(driver::Driver& driver, const driver::Address& address, driver::Declare declare, std::string context,
              Duration timeout);
    Publisher(const Publisher&) = delete;
    Publisher& operator=(const Publisher&) = delete;
    ~Publisher();

    /// Suits the window and the ids to the broker, once that is known.
    void fit(const driver::Capabilities& capabilities);

    /// Tells a user of a message that failed before it could be sent.
    void fail(const Error& error, PublishCallback done);

    void send(driver::Outgoing&& message, Room room, Listener listener, PublishCallback&& done);

    /// Blocks until it is confirmed, or throws.
    void send_and_wait(driver::Outgoing&& message);

    /// Says that somebody is about to wait for all that has been sent.
    void hurry() { producer_->hurry(); }

    /// Waits for the receipts and callbacks of all that was sent before; false if the deadline came first.
    bool wait(Deadline deadline);

    /// Rethrows the first failure that nobody has been told of, and forgets it.
    void throw_unreported();

    /// The same failure, if any, left for a flush to throw.
    std::exception_ptr unreported();

private:
    std::uint64_t open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done);
    void pass_on(driver::Outgoing& message, std::uint64_t ticket);

    std::shared_ptr<Ledger> ledger_;  // Shared with the callback thread, whose callback may drop the last handle.
    std::unique_ptr<driver::Producer> producer_;
    Duration timeout_;
    std::string id_prefix_;
    std::atomic<bool> assigns_ids_ = true;
    std::once_flag started_;
    std::thread callback_thread_;
};

}  // namespace millrace::detail
