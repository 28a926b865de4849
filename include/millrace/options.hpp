#pragma once

#include <millrace/events.hpp>
#include <millrace/text.hpp>
#include <millrace/time.hpp>
#include <millrace/url.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

namespace millrace {

/// For `.retry.attempts`: never give up.
inline constexpr int forever = std::numeric_limits<int>::max();

/// For `.group`: a private copy of the topic that lasts while this process reads it.
inline constexpr const char* ephemeral = "(ephemeral)";

/// The wait after the first failure, or a function from the number of the attempt that has failed to the wait after it.
/// Any thread may call the function.
struct Backoff {
    Backoff() = default;

    template <class Rep, class Period>
    Backoff(std::chrono::duration<Rep, Period> wait) : first(wait) {}

    template <class F>
        requires std::is_invocable_r_v<Duration, const F&, int>
    Backoff(F wait_after) : function(std::move(wait_after)) {}

    bool empty() const noexcept { return !first && !function; }

    std::optional<Duration> first{};
    std::function<Duration(int)> function{};
};

/// So many in each span of time, spread evenly.
struct Rate {
    std::optional<int> count{};
    Duration per = std::chrono::seconds{1};

    bool empty() const noexcept { return !count; }
};

/// For `.priority`, which takes other whole numbers too.
struct Priority {
    static constexpr int high = 1, normal = 0, low = -1;
};

struct RetryOptions {
    std::optional<int> attempts{};   ///< Tries in all, or `forever`. Default 6.
    Backoff backoff{};               ///< Default 1 s. A function replaces `factor` and the default `max_backoff`.
    std::optional<double> factor{};  ///< Each wait is this many times the last. Default 4.
    std::optional<Duration> max_backoff{};  ///< The longest wait. Default 10 min, or `backoff` if that is longer.
    std::optional<bool> hold{};             ///< Wait unacked in the worker rather than on the broker. Default false.
};

enum class OnFailure {
    retry,      ///< Retry with backoff, then dead-letter.
    stop,       ///< Put the message back and end the worker with exit code 1.
    block_key,  ///< Retry, then keep the message, and hold back its key until the worker restarts.
};

/// What becomes of a well-formed event that no handler wants.
enum class Unmatched { skip, dead_letter };

/// Where a group that has never read a log begins.
enum class StartFrom { oldest, newest };

/// What is left empty comes from the app's `.defaults`, and then from the default given here.
struct HandleOptions {
    Text url{};                         ///< Default: `MILLRACE_<HANDLE>_URL`, then the app's.
    Text destination{};                 ///< The name on the broker. Default: the handle's name.
    Text group{};                       ///< Topics only: whose copy to read. Default: the app's name.
    std::optional<int> concurrency{};   ///< Threads that run handlers. Default 1.
    std::optional<bool> ordered{};      ///< Run the messages of one key in order. Default: on Kafka and FIFO queues.
    RetryOptions retry{};               ///< How often and how soon a failed message is tried again.
    std::optional<Duration> timeout{};  ///< When an attempt's stop token fires. Default: never.
    std::optional<int> prefetch{};      ///< The most unsettled messages. Default: it follows the handler's pace.
    std::optional<OnFailure> on_failure{};  ///< Default `retry`.
    Text dead_letter{};                     ///< A queue on the same broker. Default `NAME.dead` or `NAME.GROUP.dead`.
    std::optional<Unmatched> unmatched{};   ///< Default `skip` on a topic, and `dead_letter` on a queue.
    std::optional<EventFormat> events{};    ///< Default `EventFormat::envelope()`.
    Names bindings{};  ///< Topics only: routing keys to receive; `*` is one word and `#` any number. Default: all.
    std::optional<StartFrom> start_from{};  ///< Kafka only. Default `oldest`.
    Rate rate{};                            ///< The most attempts that this worker starts. Default: no limit.
};

struct HandlerOptions {
    Text name{};   ///< For logs and dead letters. A retry skips the named handlers that have succeeded.
    Text event{};  ///< Run for this event only, and take its payload.
};

struct BatchOptions {
    int max = 500;                                  ///< The most messages in a batch.
    Duration wait = std::chrono::milliseconds{20};  ///< How long a batch's first message waits for the others.
    Text name{};                                    ///< As for any handler.
    Text event{};
};

struct PublishOptions {
    Text key{};             ///< What the message is about, such as a customer's number.
    Headers headers{};      ///< Names that start with `millrace-` are refused.
    Duration delay{};       ///< It is delivered no sooner than this.
    Text id{};              ///< Default: a new, unique one.
    Text routing_key{};     ///< Topics only: what groups' bindings match.
    int priority = 0;       ///< Higher goes first.
    Text unique{};          ///< Queues only: it is dropped if a message with this key is waiting or running.
    Duration unique_for{};  ///< The `unique` key holds at least this long, even once its message is done.
    Text content_type{};    ///< Default: the codec's.
};

struct EventOptions {
    Version version{};
    Text key{};
    Headers headers{};
    Duration delay{};
    Text id{};
    Text routing_key{};  ///< Topics only. Default: the event's name.
    int priority = 0;
    Text unique{};
    Duration unique_for{};
};

/// What a schedule does about the ticks that pass while no worker runs it.
enum class Missed {
    skip,
    run_once,  ///< A worker that starts fires the latest tick, unless that has been fired.
};

struct ScheduleOptions {
    Text zone = "UTC";  ///< A name from the time zone database, such as "Europe/Lisbon".
    Missed missed = Missed::skip;
    bool only_worker = false;  ///< A promise that one worker at most runs it, for a broker that has no `.unique`.
};

struct ConnectOptions {
    TokenSource token{};  ///< For Kafka's OAUTHBEARER.
};

struct AppOptions {
    Text name{};               ///< The default group on topics.
    Text url{};                ///< Default: `MILLRACE_URL`, then `AMQP_URL`, then `sqlite:millrace.db`.
    HandleOptions defaults{};  ///< For every handle and job.
    bool require_url = false;  ///< Refuse to fall back on `sqlite:millrace.db`.
    TokenSource token{};       ///< For Kafka's OAUTHBEARER.
};

enum class Only { all, jobs, messaging };

struct RunOptions {
    Names handles{};                            ///< Default: `MILLRACE_HANDLES`, then all that have handlers.
    Only only = Only::all;                      ///< Jobs, the other handles, or both.
    bool drain = false;                         ///< Stop once there is nothing left to do.
    Duration grace = std::chrono::seconds{25};  ///< How long handlers get to finish once stopping begins.
    Text admin{};  ///< `HOST:PORT` or a port on loopback, for /metrics, /livez and /readyz. Default: none.
    Names jobs{};  ///< Jobs to run, beside `handles`.
    std::optional<std::uint64_t> max_jobs{};  ///< Stop once this many attempts have run, on all handles together.
};

struct ExecOptions {
    /// Keep one child up for each slot, with a JSON line in and a line out. Default: a new child for each message.
    bool stream = false;
};

}  // namespace millrace
