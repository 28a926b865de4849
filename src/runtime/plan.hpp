#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/hooks.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/endpoint.hpp"
#include "core/log.hpp"
#include "runtime/schedule.hpp"
#include "runtime/settings.hpp"

namespace millrace::detail {

struct Handler {
    Callable callable;
    std::string name;  ///< The user's, or else its position.
    bool named = false;
    std::string event;
};

struct ThreadHook {
    std::function<void(int)> init, fini;
    std::function<void()> check{};  ///< Runs once, before the worker starts, and may refuse by throwing Error.
};

using ErrorHook = std::function<std::optional<Outcome>(const Failure&)>;

/// All that the runtime needs to work one handle. It never changes, so any thread may read it.
struct Plan {
    std::string name;
    std::shared_ptr<const Route> route;
    std::string queue;  ///< The name of the one that it reads.
    Settings settings;
    std::vector<Handler> handlers;
    std::vector<Schedule> schedules;
    std::vector<Middleware> middleware;
    std::vector<ErrorHook> error_hooks;
    std::vector<ThreadHook> thread_hooks;
    std::shared_ptr<Log> log;

    /// The app's handle of that name, for what handlers publish. Throws if there is none.
    std::function<std::shared_ptr<Endpoint>(std::string_view)> find_handle;
};

}  // namespace millrace::detail
