#pragma once

#include <millrace/app.hpp>
#include <millrace/detail/callable.hpp>
#include <millrace/export.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace millrace::detail {

/// Throws unless the result is of the `wanted` type, or that is void.
MILLRACE_API Erased run_handler(App& app, std::string_view name, Body&& body, const PublishOptions& options,
                                const std::type_info& wanted);

class Dice;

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

/// The chance of each fault, from 0 to 0.9.
struct Faults {
    double duplicate = 0.1;  ///< A message that is sent arrives twice.
    double reorder = 0.25;   ///< It is overtaken by later ones, unless its key must stay in order.
    double lose_ack = 0.1;   ///< An ack never reaches the broker, so its message comes again.
    double crash = 0.05;     ///< The worker dies between its handlers and their acks, and a new one starts.
};

/// The faults that one seed deals to a Harness, and a record of what happened. The same seed gives the same run.
class MILLRACE_API Simulation {
public:
    explicit Simulation(std::uint64_t seed, const Faults& faults = {});

    std::uint64_t seed() const;

    /// The seed, and the last things that happened, a line each.
    std::string report() const;

private:
    friend class Harness;
    std::shared_ptr<detail::Dice> dice_;
};

/// Runs `scenario` with each seed from 1 to `seeds`, or only with `MILLRACE_SEED` if that is set. At the first that
/// throws, this throws an Error with what it said and its report.
MILLRACE_API void simulate(std::uint64_t seeds, const std::function<void(const Simulation&)>& scenario,
                           const Faults& faults = {});

/// Runs a whole app on the calling thread, in memory and on a virtual clock, through the same runtime as a worker.
/// While it exists, every handle of the app leads here, whatever its URL. Make it after registering the handlers.
class MILLRACE_API Harness {
public:
    /// Throws Error for the mistakes that `App::start` would.
    explicit Harness(App& app);

    /// The same on an unreliable broker. Unless the app has a logger, its log goes into the simulation's report.
    Harness(App& app, const Simulation& simulation);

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

    /// Works until the reply comes. It throws as `Queue::request` does, with `timeout` on the virtual clock.
    template <class R, class T>
    R request(std::string_view name, const T& value, Duration timeout = std::chrono::seconds{30},
              const PublishOptions& options = {}) {
        return detail::reply_as<R>(send_request(name, detail::Body{value}, timeout, options));
    }

    /// Handles all that is ready, leaving the clock where it is.
    void run();

    /// Moves the clock on, and handles each retry and delayed message as its time comes.
    void advance(Duration time);

    /// Moves the clock on until nothing more is due but schedules. Throws Error if that never happens.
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
    Message send_request(std::string_view name, detail::Body&& body, Duration timeout, const PublishOptions& options);

    class State;
    std::unique_ptr<State> state_;
};

}  // namespace millrace::test
