#pragma once

// What the conformance suite's cases share. BROKER_URL names the broker under test.

#include <millrace/driver.hpp>
#include <millrace/millrace.hpp>

#include <gmock/gmock.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace conformance {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

/// How long a test waits for something that should happen.
inline constexpr millrace::Duration patience = 30s;

/// How long it waits to be sure that something does not.
inline constexpr millrace::Duration a_moment = 300ms;

/// What other threads have seen, for a test to wait on.
class Seen {
public:
    void add(std::string_view text);
    Texts now() const;

    /// All that has been seen, once there are `count` or patience has run out.
    Texts await(std::size_t count) const;

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    Texts texts_;
};

/// Holds handlers until the test opens it, or patience runs out.
class Gate {
public:
    void open() { opened_.add(""); }
    void wait() const { opened_.await(1); }

private:
    Seen opened_;
};

/// False if the condition was still false when patience ran out.
bool eventually(const std::function<bool()>& condition);

/// "0", "1" and so on.
Texts numbers(int count);
Texts sorted(Texts texts);

/// Receives until there are `count`, or patience runs out.
std::vector<millrace::Delivery> receive(const millrace::Handle& handle, std::size_t count);

/// The same, acked.
std::vector<millrace::Message> take(const millrace::Handle& handle, std::size_t count);
Texts take_bodies(const millrace::Handle& handle, std::size_t count);

/// The code of the Error that `call` throws, if it does.
std::optional<millrace::ErrorCode> error_of(const std::function<void()>& call);

/// Gives each test names of its own on the broker.
class OnBroker : public testing::Test {
protected:
    OnBroker();

    /// The URL with one more parameter.
    std::string url_with(const std::string& parameter) const;

    /// Of the queue called `name`, which this makes.
    millrace::driver::Capabilities capabilities() const;
    millrace::driver::Capabilities capabilities_of(const millrace::driver::Address& address) const;

    /// Its log goes to `log`.
    millrace::App make_app(millrace::HandleOptions defaults = {});

    /// What a new connection can receive from the queue within a moment. It is left there.
    Texts left_in(const std::string& queue_name) const;

    const std::string url;
    const std::string name;
    Seen log;
    const millrace::Broker broker;
    const millrace::Queue queue, dead_letters;
};

}  // namespace conformance
