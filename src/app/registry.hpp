#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/options.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "app/brokers.hpp"
#include "client/endpoint.hpp"
#include "runtime/plan.hpp"

namespace millrace::detail {

/// What an App has been told. Any thread may use it.
class Registry : public std::enable_shared_from_this<Registry> {
public:
    /// What is registered for a name, which may come before the handle itself.
    struct Entry {
        std::shared_ptr<Endpoint> endpoint;
        HandleOptions options;
        std::vector<Handler> handlers;
        std::optional<BatchOptions> batching;
        std::vector<Schedule> schedules;
        std::vector<ThreadHook> thread_hooks;

        // For a handle that came from `connect`: the user's own, and where it led.
        std::shared_ptr<Endpoint> adopted;
        std::shared_ptr<const Route> adopted_route;
    };

    explicit Registry(AppOptions options);

    /// Without options, an existing handle will do.
    std::shared_ptr<Endpoint> add(const std::string& name, HandleKind kind, std::optional<HandleOptions> options);
    std::shared_ptr<Endpoint> job_queue(const std::string& name);
    void adopt(const std::string& name, const std::shared_ptr<Endpoint>& endpoint, HandleOptions options);
    void add_handler(const std::string& handle, Callable callable, HandlerOptions options);
    void add_batch_handler(const std::string& handle, Callable callable, BatchOptions options);
    void add_schedule(const std::string& job, std::string_view cron, Body& value, ScheduleOptions options);
    void add_thread_hook(const std::string& handle, ThreadHook hook);
    void add_middleware(Middleware middleware);
    void add_error_hook(ErrorHook hook);
    void add_listener(const std::string& event, Listener listener);

    /// Applies `HANDLE.OPTION=VALUE`.
    void set(std::string_view assignment);
    void set_concurrency(int concurrency);

    /// Leads every handle to other connections; with null, back to its own.
    void substitute(const Brokers::Substitute& substitute);

    /// Throws if there is no such handle.
    std::shared_ptr<Endpoint> find(std::string_view name) const;

    /// For `--help`.
    std::string describe_handles() const;

    std::vector<Listener> listeners(std::string_view event) const;

    /// A plan for every handle, whether it has handlers or not. Throws the first mistake in all that was registered.
    std::vector<std::shared_ptr<const Plan>> plans() const;

    Log& log() const { return *log_; }
    const std::shared_ptr<Brokers>& brokers() const { return brokers_; }

private:
    /// Null, with the mistake noted, if the name is taken.
    Entry* add_locked(const std::string& name, HandleKind kind, HandleOptions options);
    HandleOptions options_of(const std::string& name, const Entry& entry) const;
    void reroute(const std::string& name, const Entry& entry) const;
    std::vector<std::string_view> handle_names() const;
    std::shared_ptr<const Plan> plan(const std::string& name, const Entry& entry) const;

    const AppOptions options_;
    const std::shared_ptr<Log> log_ = std::make_shared<Log>();
    const std::shared_ptr<Brokers> brokers_;

    // Recursive because working out a route may log, and a logger may use the app.
    mutable std::recursive_mutex mutex_;
    std::map<std::string, Entry, std::less<>> entries_;
    std::vector<Middleware> middleware_;
    std::vector<ErrorHook> error_hooks_;
    std::map<std::string, std::vector<Listener>, std::less<>> listeners_;
    std::vector<Error> mistakes_;
};

}  // namespace millrace::detail
