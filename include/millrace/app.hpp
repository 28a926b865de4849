#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/export.hpp>
#include <millrace/handle.hpp>
#include <millrace/hooks.hpp>
#include <millrace/log.hpp>
#include <millrace/options.hpp>
#include <millrace/worker.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace millrace {

namespace detail {
class Registry;
}

/// The name of one of an app's handles, or the handle that the app gave for it.
class HandleName : public Text {
public:
    using Text::Text;
    HandleName(const Handle& handle) : Text(handle.name()) {}
};

/// A program's server role: a callable that returns an exit code, or nothing for 0.
class Role {
public:
    Role() = default;

    template <class F>
        requires std::is_invocable_v<F&>
    Role(F f)
        : run_([f = std::make_shared<F>(std::move(f))]() -> int {
              if constexpr (std::is_void_v<std::invoke_result_t<F&>>) {
                  (*f)();
                  return 0;
              } else {
                  return (*f)();
              }
          }) {}

private:
    friend class App;
    std::function<int()> run_;
};

/// The roles that `MILLRACE_RUN` chooses from, beside the built-in `worker` and `messaging`.
struct Roles {
    Role serve{};  ///< The default role, once given.
};

/// A program's handles, handlers and hooks. Registering does no I/O, and its mistakes are reported when a worker
/// starts. Any thread may use it. A worker runs what had been registered when it started.
class MILLRACE_API App {
public:
    App();
    explicit App(AppOptions options);
    App(App&& other) noexcept;
    App& operator=(App&& other) noexcept;
    ~App();

    /// Registers a handle. Without options, it gives the handle of that name if there is one already.
    Queue queue(const Text& name);
    Queue queue(const Text& name, HandleOptions options);
    Topic topic(const Text& name);
    Topic topic(const Text& name, HandleOptions options);

    /// Registers a queue or topic that came from `connect`.
    void use(const Text& name, const Handle& handle, HandleOptions options = {});

    /// Adds a handler. It takes `const T&` or `const Message&`, then optionally `Context&`, and returns void or
    /// Outcome. Name `T` for a generic lambda.
    template <class T = void, class F>
    void on(const HandleName& handle, F handler, HandlerOptions options = {}) {
        using Argument = detail::ArgumentOf<T, F>;
        add_handler(handle, detail::make_callable<Argument, detail::Returns::outcome_only>(std::move(handler)),
                    std::move(options));
    }

    /// Adds a method as a handler. The app owns `object`, unless it is a pointer or `std::ref`.
    template <class Method, class Object>
        requires std::is_member_function_pointer_v<Method>
    void on(const HandleName& handle, Method method, Object object, HandlerOptions options = {}) {
        on<detail::ArgumentOf<void, Method>>(handle, std::bind_front(method, std::move(object)), std::move(options));
    }

    /// Adds a handler for many messages at once; a handle may have one. It takes `std::span<const T>`, then optionally
    /// `BatchContext&`, and returns void or an Outcome for all its members. Name `T` for a generic lambda.
    template <class T = void, class F>
    void on_batch(const HandleName& handle, F handler, BatchOptions options = {}) {
        if constexpr (std::is_void_v<T>) {
            on_batch<typename detail::ArgumentOf<void, F>::value_type>(handle, std::move(handler), std::move(options));
        } else {
            add_batch_handler(handle, detail::make_batch_callable<T>(std::move(handler)), std::move(options));
        }
    }

    /// Registers a queue named after the job, with this one handler. It may return a value, which tests can read.
    template <class T = void, class F>
    void job(const Text& name, F handler, HandleOptions options = {}) {
        using Argument = detail::ArgumentOf<T, F>;
        add_job(name, detail::make_callable<Argument, detail::Returns::any_value>(std::move(handler)),
                std::move(options));
    }

    /// Blocks until the job is confirmed. This program need not be the one that registers it.
    template <class T>
    void enqueue(const Text& job, const T& value, const PublishOptions& options = {}) const {
        send_job(job, detail::Body{value}, options);
    }

    /// Has workers enqueue the job on each tick of a five-field cron expression.
    template <class T>
    void schedule(const Text& job, const Text& cron, const T& value, ScheduleOptions options = {}) {
        add_schedule(job, cron, detail::Body{value}, std::move(options));
    }

    /// Adds a listener for an in-process event. If it takes another type than was emitted, JSON converts the value.
    template <class T = void, class F>
    void listen(const Text& event, F listener) {
        add_listener(event, detail::make_listener<detail::ArgumentOf<T, F>>(std::move(listener)));
    }

    /// Calls the event's listeners in order, on this thread. All run; then an AggregateError names those that threw.
    template <class T>
    void emit(std::string_view event, const T& value) const {
        if constexpr (std::is_convertible_v<const T&, std::string_view> && !std::is_same_v<T, std::string>) {
            emit(event, std::string{std::string_view{value}});
        } else {
            call_listeners(event, detail::Emitted{value});
        }
    }

    /// Adds a hook that runs on the handler's thread for each failed handler, on each attempt. It returns void, an
    /// Outcome that replaces the handler's, or an optional one.
    template <class F>
    void on_error(F hook) {
        add_error_hook([hook = std::make_shared<F>(std::move(hook))](const Failure& failure) -> std::optional<Outcome> {
            if constexpr (std::is_void_v<std::invoke_result_t<F&, const Failure&>>) {
                (*hook)(failure);
                return std::nullopt;
            } else {
                return (*hook)(failure);
            }
        });
    }

    /// Replaces the default logger, which writes to stderr. Calls never overlap.
    void logger(std::function<void(const LogRecord&)> logger);

    /// The first to be added is the outermost.
    void middleware(Middleware middleware);

    /// Runs `init` on each of the handle's threads before its first message, and `fini` after its last. Each takes the
    /// slot's number, or nothing. If one throws, the worker fails.
    template <class Init, class Fini = std::function<void(int)>>
    void on_thread(const HandleName& handle, Init init, Fini fini = {}) {
        add_thread_hook(handle, detail::make_thread_hook(std::move(init)), detail::make_thread_hook(std::move(fini)));
    }

    /// Reads the worker flags, and works until SIGINT or SIGTERM. Returns 0 after a clean stop, 1 after a failure, and
    /// 2 for bad arguments or configuration. Past the grace period, or on a second signal, it ends the process with 1.
    int run(int argc, const char* const* argv, const Roles& roles = {});

    /// The same without flags.
    int run(const RunOptions& options = {});

    /// Starts a worker and touches no signal. It returns once each handle is subscribed, or has found its broker out of
    /// reach and is trying again. Throws Error for bad configuration or a refused login.
    [[nodiscard]] Worker start(const RunOptions& options = {});

private:
    friend struct detail::Access;
    void add_handler(const std::string& handle, detail::Callable callable, HandlerOptions options);
    void add_job(const std::string& name, detail::Callable callable, HandleOptions options);
    void add_batch_handler(const std::string& handle, detail::Callable callable, BatchOptions options);
    void add_schedule(const std::string& job, const std::string& cron, detail::Body&& body, ScheduleOptions options);
    void send_job(const std::string& job, detail::Body&& body, const PublishOptions& options) const;
    void add_listener(const std::string& event, detail::Listener listener);
    void call_listeners(std::string_view event, const detail::Emitted& value) const;
    void add_error_hook(std::function<std::optional<Outcome>(const Failure&)> hook);
    void add_thread_hook(const std::string& handle, std::function<void(int)> init, std::function<void(int)> fini);

    std::shared_ptr<detail::Registry> registry_;
};

}  // namespace millrace
