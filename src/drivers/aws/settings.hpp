#pragma once

// What a URL, the environment and a name mean. Nothing here does I/O.

#include <millrace/driver.hpp>

#include <string>
#include <string_view>

#include "drivers/aws/encoding.hpp"
#include "drivers/aws/http.hpp"

namespace millrace::aws {

enum class Service : std::uint8_t { sqs, sns, sts };

/// In lower case, as in host names and signatures.
std::string_view name_of(Service service);

struct Endpoint {
    std::string url{};
    bool loopback = false;
};

struct Settings {
    std::string region{};
    Endpoint sqs{}, sns{}, sts{};
    std::string ca_file{};
    std::string group_queue{};  ///< The `queue` parameter.
    bool envelope = false;
    std::chrono::seconds poll_wait{5};
    Fields environment{};
    Fetch fetch = aws::fetch;  ///< How sources of credentials are reached.

    const Endpoint& endpoint(Service service) const;

    /// As in an ARN: "aws", "aws-cn" and so on.
    std::string_view partition() const;
};

/// A copy of HOME and the AWS_ variables, so that no other thread reads the environment.
Fields current_environment();

/// Throws Error.
Settings settings_of(const Url& url, Fields environment);

bool is_loopback(std::string_view host);

/// A queue or topic as AWS knows it.
struct Name {
    std::string name{};      ///< With no dot, but for a last ".fifo".
    std::string account{};   ///< Empty for our own.
    std::string location{};  ///< The queue's URL or the topic's ARN, if the user gave one.
    bool exact = false;      ///< Given whole as a URL or an ARN, and so somebody else's to create.
    std::string origin{};    ///< The queue that a URL or an ARN names, without its suffixes.

    bool fifo() const { return name.ends_with(".fifo"); }
};

// These take a name, a queue URL or an ARN, with any suffixes. They throw for what AWS would refuse.
Name queue_named(std::string_view text, const Settings& settings);
Name topic_named(std::string_view text, const Settings& settings);

/// The topic or queue that takes what is sent to this address.
Name name_of(const driver::Address& address, const Settings& settings);

/// The account in a queue URL.
std::string_view account_in(std::string_view queue_url);

}  // namespace millrace::aws
