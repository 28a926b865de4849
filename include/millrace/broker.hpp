#pragma once

#include <millrace/export.hpp>
#include <millrace/handle.hpp>
#include <millrace/options.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace millrace {

namespace detail {
class Connection;
}

/// A connection, shared by its copies and its handles. The last of them to go waits for open publishes and closes it.
class MILLRACE_API Broker {
public:
    /// Of the options, those that say where messages go apply: destination, group, dead_letter, events, bindings and
    /// start_from.
    Queue queue(Text name, const HandleOptions& options = {}) const;
    Topic topic(Text name, const HandleOptions& options = {}) const;

private:
    friend struct detail::Access;
    explicit Broker(std::shared_ptr<detail::Connection> connection) : connection_(std::move(connection)) {}

    std::shared_ptr<detail::Connection> connection_;
};

/// Checks the URL and throws Error for a bad one. The broker is first reached when a handle needs it.
MILLRACE_API Broker connect(std::string_view url, const ConnectOptions& options = {});

}  // namespace millrace
