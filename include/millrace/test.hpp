#pragma once

#include <millrace/app.hpp>
#include <millrace/detail/callable.hpp>
#include <millrace/export.hpp>

#include <memory>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace millrace::detail {

/// Throws unless the result is of the `wanted` type, or that is void.
MILLRACE_API Erased run_handler(App& app, std::string_view name, Body&& body, const PublishOptions& options,
                                const std::type_info& wanted);

}  // namespace millrace::detail

namespace millrace::test {

/// Encodes `value`, and calls one handler with it on this thread, without middleware or retries. `name` is a job, a
/// handle (for its first handler), a handler or an event. `R` is what the handler returns, or Outcome for any handler.
/// What the handler throws comes through, and what it publishes stays in memory.
template <class R = void, class T>
R run_handler(App& app, std::string_view name, const T& value, const PublishOptions& options = {}) {
    [[maybe_unused]] const auto result = detail::run_handler(app, name, detail::Body{value}, options, typeid(R));
    if constexpr (!std::is_void_v<R>) return std::move(*static_cast<R*>(result.value.get()));
}

/// Runs a whole app on the calling thread, in memory and on a virtual clock, through the same runtime as a worker.
/// While it exists, every handle of the app leads here, whatever its URL. Make it after registering the handlers.
class MILLRACE_API Harness {
public:
    /// Throws Error for the mistakes that `App::start` would.
    explicit Harness(App& app);
    Harness(const Harness&) = delete;
    Harness& operator=(const Harness&) = delete;
    ~Harness();

    /// To one of the app's handles or jobs. Nothing runs until `run`, `advance` or `drain`.
    template <class T>
    void publish(std::string_view name, const T& value, const PublishOptions& options = {}) {
        handle(name).publish(value, options);
    }

    template <class T>
    void publish_event(std::string_view name, std::string_view event, const T& payload,
                       const EventOptions& options = {}) {
        handle(name).publish_event(event, payload, options);
    }

    /// Handles all that is ready, leaving the clock where it is.
    void run();

    /// Moves the clock on, and handles each retry and delayed message as its time comes.
    void advance(Duration time);

    /// Moves the clock on until nothing more is due. Throws Error if that never happens.
    void drain();

    /// How far the clock has moved.
    Duration elapsed() const;

    /// What waits in a queue; for a topic, all that has been published to it.
    std::vector<Message> messages(std::string_view name) const;

    std::vector<Message> dead_letters(std::string_view name) const;

    /// As a worker would give it. After a failure under `OnFailure::stop`, it is not live.
    Health health() const;

private:
    Handle handle(std::string_view name) const;

    class State;
    std::unique_ptr<State> state_;
};

}  // namespace millrace::test
