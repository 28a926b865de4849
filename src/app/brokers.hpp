#pragma once

#include <millrace/options.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.hpp"
#include "core/log.hpp"

namespace millrace::detail {

/// Which broker each of an app's handles uses, and one connection to each. Any thread may use it.
class Brokers {
public:
    /// Gives the connection that stands in for a URL.
    using Substitute = std::function<std::shared_ptr<Connection>(const std::string& url)>;

    Brokers(const AppOptions& options, std::shared_ptr<Log> log);

    /// Follows the order of URLs in the manual, where `given` counts as the handle's own. Throws Error.
    std::shared_ptr<Connection> connection_for(const std::string& handle, const std::string& own_url,
                                               std::shared_ptr<Connection> given);

    /// Leads every URL elsewhere; with null, back again.
    void substitute(Substitute substitute);
    bool substituted() const;

    /// Throws for a URL variable that is empty, or that does not match exactly one of the handles.
    static void check_environment(const std::vector<std::string_view>& handles);

    /// Waits for open publishes on every connection. Throws as `Connection` does.
    void finish_publishing(Deadline deadline);

private:
    struct Choice {
        std::string source, url;
    };

    std::optional<Choice> choose(const std::string& handle, const std::string& own_url) const;
    Choice fall_back(const std::string& handle) const;

    const std::string app_url_;
    const bool require_url_;
    const TokenSource token_;
    const std::shared_ptr<Log> log_;

    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Connection>> by_url_;
    std::vector<std::shared_ptr<Connection>> used_;
    Substitute substitute_;
};

}  // namespace millrace::detail
