#pragma once

#include <millrace/driver.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "drivers/aws/client.hpp"
#include "drivers/aws/names.hpp"

namespace millrace::aws {

inline constexpr std::size_t largest_queue_message = std::size_t{1} << 20U;

/// A queue or topic that exists.
struct Target {
    std::string location{};  ///< The queue's URL, or the topic's ARN.
    std::size_t max_bytes = largest_queue_message;
    std::chrono::seconds visibility{30};
    bool redrives = false;   ///< SQS moves a message that is received too often, or we may not ask whether it does.
    bool enveloped = false;  ///< SNS wraps what it puts here.
    bool assumed = false;    ///< We may not ask whether it exists.
};

/// Finds, creates and subscribes queues and topics, and remembers them. Any thread may use it.
class Topology {
public:
    explicit Topology(Client& client) : client_(&client) {}

    /// Blocks, and always asks AWS. Throws Error.
    Target resolve(const driver::Address& address, driver::Declare declare, Deadline deadline,
                   const std::stop_token& stop = {});

    /// What `resolve` last gave.
    std::optional<Target> known(const driver::Address& address);

    /// Blocks. Throws Error.
    driver::Depth depth(const driver::Address& address, Deadline deadline);

private:
    Client* client_;
    std::mutex mutex_;
    std::map<std::string, Target> known_;
};

/// A task's way to its target, which it finds again when it vanishes. Used under the client's lock; destroyed outside
/// it.
class Locator {
public:
    Locator(Client& client, Topology& topology, driver::Address address, driver::Declare declare);

    /// Null until it is found.
    const Target* target() const { return target_ ? &*target_ : nullptr; }

    /// Looks for a missing target, without blocking. Gives the error of each try that fails, once.
    std::optional<Error> search();

    /// AWS says that it does not exist.
    void forget(const Error& why);

private:
    Client* client_;
    Topology* topology_;
    driver::Address address_;
    driver::Declare declare_;
    std::optional<Target> target_;
    std::optional<Error> missing_;  // For a target that a search would only assume again.
    std::optional<Errand<Target>> errand_;
};

}  // namespace millrace::aws
