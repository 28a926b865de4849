#pragma once

#include <millrace/time.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "drivers/aws/http.hpp"

namespace millrace::aws {

struct Credentials {
    std::string key_id{}, secret{}, token{};
    std::optional<Timestamp> expires{};
};

/// Signs with AWS's Signature Version 4. curl can too, but it derives the day's key again for each request, and that
/// and its formatting take more than half of all that a worker does. One thread at a time.
class Signer {
public:
    /// Adds the headers for the host, the time, the token and the signature. `request` is a POST to a URL with a plain
    /// path and no query.
    void sign(HttpRequest& request, const Credentials& credentials, std::string_view region, std::string_view service,
              Timestamp now);

private:
    const std::string& key_for(const std::string& secret, const std::string& scope);

    std::string secret_;
    std::map<std::string, std::string> keys_;  // Derived from that secret, by scope.
};

}  // namespace millrace::aws
