#pragma once

#include <millrace/log.hpp>

#include <functional>
#include <mutex>
#include <string_view>

namespace millrace {

/// Where an app's log goes. Any thread may write, but never a driver's: the sink is the user's code.
class Log {
public:
    void redirect(std::function<void(const LogRecord&)> sink);

    void write(LogLevel level, std::string_view handle, std::string_view text) noexcept;

private:
    std::recursive_mutex mutex_;  // A sink may do something that logs.
    std::function<void(const LogRecord&)> sink_;
};

}  // namespace millrace
