#pragma once

// The seam between the runtime and a broker. A driver moves and settles messages and says what it can do. Retries, dead
// letters, concurrency and stopping are the runtime's.
//
// Any thread may call a driver, and no call blocks or throws unless it says so. A driver may call an Inbox or an Outbox
// from any thread, inside one of these calls and under its own locks too: they run no user code and never call back.
// Calls to one Inbox or Outbox must not overlap. A span or view in an argument lasts for the call only.

#include <millrace/error.hpp>
#include <millrace/export.hpp>
#include <millrace/record.hpp>
#include <millrace/time.hpp>
#include <millrace/url.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::driver {

struct Outgoing {
    Record record{};
    Duration delay{};          ///< It must not be delivered sooner. Never above `Capabilities::max_delay`.
    std::uint64_t ticket = 0;  ///< Opaque; comes back in the receipt.
    /// If set, it is confirmed but not stored while its queue holds its unique key. Once it is stored, the queue holds
    /// that key for at least this long, acked or not. A copy leaves it unset, since its original holds the key.
    std::optional<Duration> unique_for{};
    /// Its original, on the same broker, is removed once this is confirmed. To refuse it for want of room would keep
    /// the broker full.
    bool replaces = false;
};

struct Receipt {
    std::uint64_t ticket = 0;
    const Error* error = nullptr;  ///< Null: confirmed and durable. Otherwise `may_arrive()` must be truthful.
};

struct Settlement {
    enum class Verb : std::uint8_t {
        ack,      ///< Remove it. A retry or a dead letter is a send, its receipt, and then an ack.
        release,  ///< Put it back at once, in its old place if the broker can.
        /// Leave it in its queue, but out of this consumer's sight and window until `close` releases it. A consumer
        /// may keep a whole queue, so the driver holds on to as little of each message as it can.
        keep,
    };
    Token token{};
    Verb verb = Verb::ack;
};

/// The ceiling on a consumer's unsettled deliveries. Zero messages stops the fetching.
struct Window {
    std::uint32_t messages = 0;
    std::size_t bytes = 0;  ///< Kept where the driver can see sizes before it fetches. One message always fits.
    bool brief = false;     ///< The reader may leave at any moment, so a long poll should last a second at most.

    friend bool operator==(const Window&, const Window&) = default;
};

struct Address {
    enum class Kind : std::uint8_t {
        queue,  ///< Published to and consumed.
        topic,  ///< Published to: each group gets a copy. Having no group is not an error.
        group,  ///< One group's copy of a topic, queued as NAME.GROUP. What is sent here reaches that group only.
        /// It has no name. Consumed, it is a new private queue that goes when its consumer does, however that ends.
        /// Each message that is sent here goes to the reply address in its `routing_key`. That creates nothing, and if
        /// there is no such address the message is confirmed and dropped.
        replies,
    };
    Kind kind = Kind::queue;
    std::string name{};
    std::string group{};
    /// For a group, the routing keys that it wants: words split by dots, where `*` is one word and `#` any number.
    /// None means all. For a topic, any at all means that its groups may filter.
    std::vector<std::string> bindings{};
    bool ephemeral = false;     ///< A group that exists from when its one consumer is up until it is gone.
    bool dead_letters = false;  ///< A queue that holds dead letters, and so gets the longest retention.
    bool from_newest = false;   ///< In a log: a reader that has no place yet starts at the end.
    bool ordered = false;       ///< For `consume`: keep order by key, as far as `Capabilities::order` promises.
    bool looking = false;  ///< For `consume`: it will ack nothing, so it should disturb no worker if it can help it.
    bool erasing = false;  ///< For `consume`: what it acks should go for good, even from a log.

    /// The name of the queue that a consumer reads.
    std::string queue_name() const { return kind == Kind::group ? name + '.' + group : name; }
};

/// How far the messages of one key come in the order that they were sent, redeliveries included.
enum class Order : std::uint8_t {
    none,
    one_worker,   ///< While one consumer reads the queue.
    all_workers,  ///< Among ordered consumers too: a key's messages are never unsettled in two of them at once.
    native,       ///< The same, and the broker is made for it, so handles are ordered unless they say otherwise.
};

/// What holds for one address.
struct Capabilities {
    std::string destination{};               ///< What it really is, for the log: `quorum queue "orders"`.
    bool durable = false;                    ///< A confirmed message outlives the broker's process.
    bool assigns_ids = false;                ///< The broker gives an id to a message that has none.
    bool counts_deliveries = false;          ///< `Incoming::deliveries` is filled in.
    bool limits_deliveries = false;          ///< A release may bring a message closer to being dropped by the broker.
    bool elastic_window = false;             ///< Changing the window is cheap.
    bool filters = false;                    ///< Bindings work.
    bool is_log = false;                     ///< Messages stay once acked, and have partitions, offsets and tombstones.
    bool reaches_one_group = true;           ///< A group's address can be sent to.
    bool carries_replies = false;            ///< `Address::Kind::replies` works.
    bool keeps_unique = false;               ///< `Outgoing::unique_for` works.
    int min_priority = 0, max_priority = 0;  ///< The priorities that it delivers strictly in turn.
    Duration max_delay{};                    ///< The longest `Outgoing::delay`; zero if the broker cannot delay.
    Duration max_hold = Duration::max();     ///< How long a delivery may stay unsettled.
    std::size_t max_bytes = 0;               ///< The largest body.
    std::uint32_t max_window = 0;            ///< The deepest window that is allowed or of any use.
    std::uint32_t publish_window = 0;        ///< How many unconfirmed messages keep the broker busy.
    Order order = Order::one_worker;
};

/// Empty where the broker cannot tell.
struct Depth {
    std::optional<std::uint64_t> ready{}, in_flight{}, delayed{};
};

/// One object on the broker that an address relies on.
struct Need {
    std::string object{};               ///< As the broker's own tools name it: `exchange "users"`.
    std::string to_use{}, to_create{};  ///< The rights, in the broker's words.
};

enum class Use : bool { publish, consume };

enum class Backlog : std::uint8_t { none, some, unknown };

/// The receiving end of a consumer.
class Inbox {
public:
    /// Null once subscribed, even with a window of zero. Otherwise why not: the driver goes on trying if the error is
    /// `retryable()`, and has given up if it is not.
    virtual void link(const Error* down) noexcept = 0;

    virtual void deliver(Batch batch) noexcept = 0;

    /// The deliveries from `first` to `last`, both included, have gone back to the broker and free the window.
    virtual void lost(Token first, Token last) noexcept = 0;

    /// Answers `Consumer::probe`.
    virtual void probed(std::uint64_t ticket, Backlog backlog) noexcept = 0;

protected:
    ~Inbox() = default;
};

/// The receiving end of a producer.
class Outbox {
public:
    /// Exactly one receipt comes for each ticket, in any order.
    virtual void confirmed(std::span<const Receipt> receipts) noexcept = 0;

protected:
    ~Outbox() = default;
};

/// Keeps its own leases, heartbeats and link alive, however long a handler takes. It starts with a window of zero.
/// Destroying it is `close` with no time to wait.
class Consumer {
public:
    virtual ~Consumer() = default;

    /// Takes effect before any later `settle`. Deliveries that were already on their way may still come.
    virtual void window(Window window) = 0;

    /// In any order, each token at most once. The runtime has gathered these already, so they should go out promptly.
    virtual void settle(std::span<const Settlement> settlements) = 0;

    /// Asks whether any message is ready. The answer follows every earlier `window` and `settle` taking effect, and
    /// every delivery that the broker had sent by then. None comes while the link is down. Tickets ascend, so an answer
    /// to the latest serves for all.
    virtual void probe(std::uint64_t ticket) = 0;

    /// Blocks. Sends what was settled and releases the rest; false if that was not sure by the deadline. The Inbox is
    /// not called afterwards, and later calls do nothing.
    virtual bool close(Deadline deadline) = 0;

    /// For `Address::Kind::replies`, while the link is up: what a request gives as its reply address. It may change
    /// with each reconnect.
    virtual std::string reply_address() { return {}; }
};

/// Destroying it is `close` with no time to wait.
class Producer {
public:
    virtual ~Producer() = default;

    /// Copies the messages and sends them in call order. It keeps trying through reconnects until the deadline, and
    /// then fails them, whatever the broker is doing.
    virtual void send(std::span<const Outgoing> messages, Deadline deadline) = 0;

    /// Somebody now waits for all that has been sent, so none of it should be held back to share a write with more.
    virtual void hurry() {}

    /// Blocks until every ticket has its receipt, failing those still open at the deadline. Nothing is sent afterwards.
    virtual void close(Deadline deadline) = 0;
};

/// Whether a driver may create what is missing. What exists is always used unchanged.
enum class Declare : bool { no, yes };

/// One broker. It outlives its consumers and producers.
///
/// The blocking calls throw Error. While the broker is out of reach they wait for it until the deadline, unless it has
/// never been reached: then one failed pass over the hosts is enough.
class Driver {
public:
    virtual ~Driver() = default;

    /// Blocks. Makes sure that the address exists, or throws `not_found`.
    virtual Capabilities prepare(const Address& address, Declare declare, Deadline deadline) = 0;

    /// With `Declare::yes`, a queue that vanishes later is made again.
    virtual std::unique_ptr<Consumer> consume(const Address& address, Declare declare, Inbox& inbox) = 0;

    /// Works without `prepare` too: if the address is missing and may not be made, its messages fail as `unroutable`.
    /// A broker that holds back publishers must not thereby hold back consumers.
    virtual std::unique_ptr<Producer> produce(const Address& address, Declare declare, Outbox& outbox) = 0;

    /// Blocks. Creates nothing, and throws `not_found` for a missing queue.
    virtual Depth depth(const Address& address, Deadline deadline) = 0;

    /// Does no I/O.
    virtual std::vector<Need> needs(const Address& /*address*/, Use /*use*/) { return {}; }

    /// Blocks. Moves the readers of a log to its first message from `time` on.
    virtual void seek(const Address& /*address*/, Timestamp /*time*/, Deadline /*deadline*/) {
        throw Error{ErrorCode::unsupported, "only a log such as Kafka keeps its messages once they are acked"};
    }
};

/// Checks the URL, throwing Error, and does no I/O. It may ignore `declare`, `publish_timeout` and `password_file`.
using Factory = std::function<std::unique_ptr<Driver>(const Url&)>;

/// Makes `connect` and every App use `factory` for URLs of this scheme. Throws if the scheme is taken.
MILLRACE_API void add(std::string_view scheme, Factory factory);

/// The bare driver for a URL, for testing it. Throws as its factory does.
MILLRACE_API std::unique_ptr<Driver> open(const Url& url);

}  // namespace millrace::driver
