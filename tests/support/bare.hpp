#pragma once

// The two ends of a bare driver, for tests that go below the runtime.

#include <millrace/driver.hpp>

#include <gmock/gmock.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/clock.hpp"

namespace bare {

using namespace std::chrono_literals;
using namespace millrace;
using namespace millrace::driver;
using Words = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

inline constexpr Duration patience = 20s;

/// State that the driver's thread changes and the test waits on.
class Watched {
protected:
    void change(const std::function<void()>& edit);

    /// Throws if the condition does not come true in time.
    void await(const std::string& what, const std::function<bool()>& condition);

    std::mutex mutex_;

private:
    std::condition_variable changed_;
};

class Sender final : private Outbox, private Watched {
public:
    Sender(Driver& driver, const Address& address, Declare declare = Declare::yes);

    /// Returns the ticket.
    std::uint64_t send(const Record& record, Duration delay = {}, Duration timeout = patience);

    /// Waits for the receipt. Empty means confirmed.
    std::optional<Error> outcome(std::uint64_t ticket);

    /// Sends them all, and throws unless each is confirmed.
    void publish_all(const Words& bodies);
    void publish(const Record& record, Duration delay = {});

private:
    void confirmed(std::span<const Receipt> receipts) noexcept override;

    std::map<std::uint64_t, std::optional<Error>> outcomes_;
    std::uint64_t last_ticket_ = 0;
    std::unique_ptr<Producer> producer_;
};

class Receiver final : private Inbox, private Watched {
public:
    /// Waits until it is up.
    Receiver(Driver& driver, const Address& address, std::uint32_t window = 100, Declare declare = Declare::yes);

    Consumer* operator->() { return consumer_.get(); }

    /// Waits for the next delivery, which lasts as long as the receiver.
    Incoming next();

    /// Waits for this many, and acks them.
    Words take(std::size_t count);

    /// Goes through the queue until the driver says that it has no more, and acks those that `acks` picks. It keeps the
    /// others, and returns their bodies.
    Words walk(const std::function<bool(const std::string&)>& acks);

    void settle(const Incoming& delivery, Settlement::Verb verb = Settlement::Verb::ack);
    Backlog probe();

    /// How many have been delivered and not yet taken, once the broker has sent all that it will.
    std::size_t untaken();

    /// Waits for the next report that the link is down, or for it to be up.
    Error await_down();
    void await_up();

    int outages();
    std::vector<Token> lost_ends();

private:
    void link(const Error* down) noexcept override;
    void deliver(Batch batch) noexcept override;
    void lost(Token first, Token last) noexcept override;
    void probed(std::uint64_t ticket, Backlog backlog) noexcept override;

    std::vector<Batch> batches_;
    std::vector<Incoming> deliveries_;
    std::size_t taken_ = 0;
    std::vector<Error> downs_;
    std::size_t downs_seen_ = 0;
    bool up_ = false;
    std::vector<Token> lost_;
    std::uint64_t asked_ = 0, answered_ = 0;
    Backlog backlog_ = Backlog::unknown;
    std::unique_ptr<Consumer> consumer_;
};

Capabilities prepare(Driver& driver, const Address& address, Declare declare = Declare::yes);
std::map<std::string, std::string> headers_of(const Incoming& delivery);
Words numbers(int count);

/// Matches an outcome that is this failure.
testing::Matcher<std::optional<Error>> failed(ErrorCode code, bool may_arrive, const std::string& words = "");

}  // namespace bare
