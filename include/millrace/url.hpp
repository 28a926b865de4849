#pragma once

#include <millrace/export.hpp>
#include <millrace/time.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// For OAUTHBEARER.
struct AccessToken {
    std::string value{};
    Timestamp expires{};
    std::string principal{};
};

/// Called, on a thread of the driver's, for the first token and before each expires. It may block and throw.
using TokenSource = std::function<AccessToken()>;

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
    TokenSource token;  ///< Not from the text: the program's own, for a broker that logs in with tokens.

    /// Throws an Error that names the fault and never holds the password.
    static Url parse(std::string_view text);

    std::optional<std::string_view> parameter(std::string_view name) const;

    /// Throws unless each parameter is one of `known`, or one that every URL takes.
    void allow_only(std::vector<std::string_view> known) const;

    /// For logs: without the password and the parameters.
    std::string redacted() const;
};

}  // namespace millrace
