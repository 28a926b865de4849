#pragma once

#include <millrace/log.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace millrace {

/// Where an app's log goes. Any thread may write, but never a driver's: the sink is the user's code.
class Log {
public:
    using Sink = std::function<void(const LogRecord&)>;

    /// The user's logger.
    void redirect(Sink sink);

    /// Takes stderr's place while there is no logger.
    void capture(Sink sink);

    /// How stderr is written: "text" or "json". Throws Error for anything else.
    void choose_format(std::string_view name);

    void write(LogLevel level, std::string_view handle, std::string_view text) noexcept;

    /// For what may come with every message. Past the first few of a `kind` in a period, lines are only counted, and
    /// `text` is not called.
    void write_one_of(std::string_view kind, LogLevel level, std::string_view handle,
                      const std::function<std::string()>& text);

    /// Reports the lines that were counted in periods which have ended by `now`, and says when to call again.
    Instant summarise(Instant now);

private:
    struct Storm {
        LogLevel level = LogLevel::info;
        std::string handle{}, example{};
        std::uint64_t lines = 0;
    };

    void write_to_stderr(const LogRecord& record) const;

    std::recursive_mutex mutex_;  // A sink may do something that logs.
    Sink sink_, captor_;
    bool json_ = false;

    std::mutex storms_mutex_;  // Guards the next two. No sink runs under it.
    std::map<std::string, Storm> storms_;
    Instant period_ends_ = never;
};

}  // namespace millrace
