#pragma once

#include <millrace/delivery.hpp>
#include <millrace/detail/body.hpp>
#include <millrace/error.hpp>
#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>
#include <millrace/sweep.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace {

namespace detail {
class Endpoint;

template <class R>
R reply_as(Message reply) {  // NOLINT(performance-unnecessary-value-param): it may be the result
    if constexpr (std::is_same_v<R, Message>) {
        return reply;
    } else {
        return decode<R>({.bytes = reply.body()});
    }
}

/// The publishes of one `publish_all`. Destroying it waits for those still open.
class MILLRACE_API Pipeline {
public:
    Pipeline(Endpoint& endpoint, const PublishOptions& options);
    ~Pipeline();
    void add(Body&& body);
    /// Fails the next index with the current exception.
    void add_failure();
    void finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};
}  // namespace detail

/// Takes null once a message is confirmed, or the reason that it was not.
using PublishCallback = std::function<void(const Error*)>;

/// Each is empty where the broker cannot tell.
struct Stats {
    std::optional<std::uint64_t> ready{}, in_flight{}, delayed{}, dead{};
};

/// Whether `peek` may look where looking counts toward a delivery limit of the broker's.
enum class Peek { safely, by_force };

/// One object on the broker that a handle relies on, and the rights to it, in the broker's own words.
struct Requirement {
    std::string object{}, to_publish{}, to_consume{}, to_create{};
};

class Queue;

/// What queues and topics share. Cheap to copy; copies keep the connection open. Any thread may use it.
/// Nothing touches the broker until the first call that needs it. Failures are thrown as Error.
///
/// A value may be a string or bytes, which are sent as they are; a Message, which is passed on with its key and
/// headers; or anything that has a Codec.
class MILLRACE_API Handle {
public:
    const std::string& name() const noexcept;

    /// Blocks until the broker confirms. After a failure, `Error::may_arrive()` says whether it may arrive anyway.
    template <class T>
    void publish(const T& value, const PublishOptions& options = {}) const {
        send(detail::Body{value}, options);
    }

    /// Blocks only while too many messages are unconfirmed. A value or option that no broker would take throws here;
    /// any other failure goes to `done`, or without one to the next `flush()`. Callbacks run one at a time, on a thread
    /// of this handle's.
    template <class T>
    void publish_async(const T& value, const PublishOptions& options = {}, PublishCallback done = {}) const {
        send_async(detail::Body{value}, options, std::move(done));
    }

    /// Pipelines the values and blocks until each is confirmed or has failed. Throws PublishError.
    template <class Range>
    void publish_all(Range&& values, const PublishOptions& options = {}) const {
        detail::Pipeline pipeline{*endpoint_, options};
        for (const auto& value : values) {
            try {
                pipeline.add(detail::Body{value});
            } catch (...) {
                pipeline.add_failure();
            }
        }
        pipeline.finish();
    }

    /// Publishes in the handle's event format, and blocks as `publish` does.
    template <class T>
    void publish_event(std::string_view event, const T& payload, const EventOptions& options = {}) const {
        send_event(event, detail::Body{payload}, options);
    }

    /// The same, pipelined as `publish_async` is.
    template <class T>
    void publish_event_async(std::string_view event, const T& payload, const EventOptions& options = {},
                             PublishCallback done = {}) const {
        send_event_async(event, detail::Body{payload}, options, std::move(done));
    }

    /// Blocks until earlier publishes have been called back, and earlier acks have reached the broker. Throws the first
    /// failure that had no callback, or that a callback threw. Another thread's flush never hides this thread's.
    void flush() const;

    /// Takes what is ready, up to `max`, waiting at most `wait` for the first. On a topic it reads the group's copy.
    std::vector<Delivery> receive(std::size_t max = 1, Duration wait = std::chrono::seconds{2}) const;

    /// The same, but consumes and creates nothing.
    std::vector<Message> peek(std::size_t max = 1, Duration wait = std::chrono::seconds{2},
                              Peek how = Peek::safely) const;

    /// Creates nothing.
    Stats stats() const;

    /// Creates now what the first use would. A group collects a topic's messages from this moment.
    void declare() const;

    /// Reaches the broker as a worker would, but consumes and creates nothing. Gives the guarantees, or throws.
    std::string check() const;

    /// What must exist on the broker, and with which rights. It does no I/O.
    std::vector<Requirement> topology() const;

    /// On a log: moves the group to the first message from `time` on. None of its workers may be running.
    void seek(Timestamp time) const;

    /// Where this handle's dead letters go.
    Queue dead_letters() const;

    // Each of the rest blocks, goes once through the messages that are ready at its start, and says how many passed the
    // filter. The others stay. It creates no queue to read, and a crash may repeat a message but loses none.

    /// Consumes nothing.
    std::uint64_t browse(const std::function<void(const Message&)>& visit, const SweepOptions& options = {}) const;

    std::uint64_t purge(const SweepOptions& options = {}) const;

    /// Messages keep their ids, keys and headers, and dead letters their reasons.
    std::uint64_t move_to(const Handle& other, const SweepOptions& options = {}) const;

    /// Sends this handle's dead letters back to its own queue or group, as first attempts.
    std::uint64_t replay(const SweepOptions& options = {}) const;

protected:
    Message send_request(detail::Body&& body, Duration timeout, const PublishOptions& options) const;

    explicit Handle(std::shared_ptr<detail::Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}

private:
    friend struct detail::Access;
    void send(detail::Body&& body, const PublishOptions& options) const;
    void send_async(detail::Body&& body, const PublishOptions& options, PublishCallback done) const;
    void send_event(std::string_view event, detail::Body&& payload, const EventOptions& options) const;
    void send_event_async(std::string_view event, detail::Body&& payload, const EventOptions& options,
                          PublishCallback done) const;

    std::shared_ptr<detail::Endpoint> endpoint_;
};

/// Each message goes to one consumer.
class Queue : public Handle {
public:
    /// Publishes, and blocks until a handler replies. `R` is what a handler might take, or Message. It throws `timeout`
    /// if no reply comes, and `handler_failed` if the request becomes a dead letter.
    template <class R, class T>
    R request(const T& value, Duration timeout = std::chrono::seconds{30}, const PublishOptions& options = {}) const {
        return detail::reply_as<R>(send_request(detail::Body{value}, timeout, options));
    }

private:
    friend struct detail::Access;
    using Handle::Handle;
};

/// Each message goes to one consumer in every group.
class Topic : public Handle {
    friend struct detail::Access;
    using Handle::Handle;
};

}  // namespace millrace
