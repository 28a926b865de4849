#pragma once

#include <millrace/export.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// A broker's address: `scheme:path?query`, or `scheme://user:password@host:port,host:port/path?query`.
/// Every part is percent-decoded.
struct MILLRACE_API Url {
    struct Host {
        std::string name;  ///< An IPv6 address has no brackets here.
        std::optional<std::uint16_t> port;
    };

    std::string scheme;  ///< In lower case.
    std::optional<std::string> user, password;
    std::vector<Host> hosts;
    std::string path;  ///< After hosts, it keeps its leading slash.
    std::map<std::string, std::string, std::less<>> parameters;

    /// Throws an Error that names the fault and never holds the password.
    static Url parse(std::string_view text);

    std::optional<std::string_view> parameter(std::string_view name) const;

    /// Throws unless each parameter is one of `known`, or one that every URL takes.
    void allow_only(std::vector<std::string_view> known) const;

    /// For logs: without the password and the parameters.
    std::string redacted() const;
};

}  // namespace millrace
