#pragma once

#include <millrace/driver.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "client/publisher.hpp"
#include "client/receiver.hpp"
#include "client/replies.hpp"
#include "core/clock.hpp"

namespace millrace::detail {

class Connection;

/// One address on one connection, with what has been opened for it. Any thread may use it.
class Destination {
public:
    Destination(Connection& connection, driver::Address address);

    const driver::Address& address() const { return address_; }

    /// For errors: `queue "orders" on sqlite:jobs.db`.
    const std::string& label() const { return label_; }

    /// Blocks and throws until it has once succeeded.
    const driver::Capabilities& prepare(Deadline deadline);
    const driver::Capabilities& prepare();

    /// Neither blocks.
    Publisher& publisher();
    Receiver& receiver();

    /// Waits for open publishes, and gives a failure that nobody has been told of. Throws at the deadline.
    std::exception_ptr finish_publishing(Deadline deadline);

    /// Rethrows that failure, and forgets it.
    void throw_unreported();

    /// Waits for what one-off deliveries have settled.
    void finish_settling();

private:
    Connection* connection_;
    driver::Address address_;
    std::string label_;

    // Each part is written once under the mutex, and read without it after its flag is seen.
    std::mutex mutex_;
    std::atomic<bool> prepared_ = false, publishing_ = false, receiving_ = false;
    driver::Capabilities capabilities_;
    std::unique_ptr<Publisher> publisher_;
    std::unique_ptr<Receiver> receiver_;
};

/// A driver, and the settings that every URL may carry. Any thread may use it, but a driver's must not destroy it.
class Connection {
public:
    /// Throws Error for a bad URL, and does no I/O on the broker.
    Connection(std::string_view url, const driver::Factory& factory, std::shared_ptr<const Clock> clock);

    /// As it was given, password and all.
    const std::string& url() const { return url_; }
    const std::string& redacted_url() const { return redacted_url_; }

    driver::Driver& driver() const { return *driver_; }
    driver::Declare declare() const { return declare_; }
    Duration timeout() const { return timeout_; }
    const Clock& clock() const { return *clock_; }
    const std::shared_ptr<const Clock>& shared_clock() const { return clock_; }

    /// The same object for the same address, for as long as this lasts.
    Destination& destination(const driver::Address& address);

    /// Where replies are sent, and where those to this connection's requests come.
    Destination& replies() { return destination({.kind = driver::Address::Kind::replies}); }
    Replies& reply_queue();

    /// Waits for the open publishes of every destination. Throws at the deadline, or for a failure that nobody has
    /// been told of.
    void finish_publishing(Deadline deadline);

private:
    std::string url_, redacted_url_;
    driver::Declare declare_ = driver::Declare::yes;
    Duration timeout_ = std::chrono::seconds{30};
    std::shared_ptr<const Clock> clock_;
    std::unique_ptr<driver::Driver> driver_;

    std::mutex mutex_;
    std::unique_ptr<Replies> reply_queue_;
    std::map<std::string, Destination> destinations_;  // Declared last, so that they close before their driver.
};

}  // namespace millrace::detail
