#pragma once

#include <stop_token>
#include <string>

#include "drivers/aws/api.hpp"

namespace millrace::aws {

/// Finds credentials where botocore does, and in its order. The first source that is configured decides: if it fails,
/// no later one is tried, because that would be another identity. One thread at a time.
class CredentialChain {
public:
    explicit CredentialChain(const Settings& settings) : settings_(&settings) {}

    /// Blocks. Reads the files anew each time. Throws an Error that holds no secret.
    Credentials find(const std::stop_token& stop);

private:
    Credentials find_once(const std::stop_token& stop, bool last_try);

    const Settings* settings_;
    bool from_profile_ = false;  // A file that goes missing must not make us the machine's role.
};

/// Empty if the environment names none. Throws for a host that the container's token must not be sent to.
std::string container_credentials_url(const Fields& environment);

/// Ends in a slash. Empty if it is disabled.
std::string instance_metadata_url(const Fields& environment);

}  // namespace millrace::aws
