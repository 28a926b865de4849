#pragma once

#include <map>
#include <string>
#include <string_view>

#include "drivers/aws/encoding.hpp"

namespace millrace::aws {

/// One profile's settings, from each of the two files.
struct Profile {
    Fields credentials{}, config{};

    /// The credentials file wins. Empty if neither has it.
    std::string operator[](std::string_view name) const;
};

using Profiles = std::map<std::string, Profile, std::less<>>;

/// Reads ~/.aws/credentials and ~/.aws/config, or what the environment names. A missing file has no profiles; one that
/// cannot be read or parsed throws.
Profiles read_profiles(const Fields& environment);

/// The text of a small file. Throws an Error about `what`.
std::string read_file(std::string_view what, const std::string& path);

}  // namespace millrace::aws
