#pragma once

// What a URL and the environment mean.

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

bool is_http(std::string_view text);
bool is_loopback(std::string_view host);

}  // namespace millrace::aws
