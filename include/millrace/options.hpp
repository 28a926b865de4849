#pragma once

#include <millrace/events.hpp>
#include <millrace/text.hpp>
#include <millrace/time.hpp>
#include <millrace/url.hpp>

#include <limits>
#include <optional>

namespace millrace {

/// For `.retry.attempts`: never give up.
inline constexpr int forever = std::numeric_limits<int>::max();

/// For `.group`: a private copy of the topic that lasts while this process reads it.
inline constexpr const char* ephemeral = "(ephemeral)";

struct RetryOptions {
    std::optional<int> attempts{};          ///< Tries in all, or `forever`. Default 6.
    std::optional<Duration> backoff{};      ///< The wait after the first failure. Default 1 s.
    std::optional<double> factor{};         ///< Each wait is this many times the last. Default 4.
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
};

struct HandlerOptions {
    Text name{};   ///< For logs and dead letters. A retry skips the named handlers that have succeeded.
    Text event{};  ///< Run for this event only, and take its payload.
};

struct PublishOptions {
    Text key{};           ///< What the message is about, such as a customer's number.
    Headers headers{};    ///< Names that start with `millrace-` are refused.
    Duration delay{};     ///< It is delivered no sooner than this.
    Text id{};            ///< Default: a new, unique one.
    Text routing_key{};   ///< Topics only: what groups' bindings match.
    Text content_type{};  ///< Default: the codec's.
};

struct EventOptions {
    Version version{};
    Text key{};
    Headers headers{};
    Duration delay{};
    Text id{};
    Text routing_key{};  ///< Topics only. Default: the event's name.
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
};

}  // namespace millrace
