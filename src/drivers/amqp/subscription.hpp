#pragma once

#include <millrace/driver.hpp>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "drivers/amqp/assembler.hpp"
#include "drivers/amqp/channel.hpp"
#include "drivers/amqp/reserve.hpp"
#include "drivers/amqp/scales.hpp"
#include "drivers/amqp/unsettled.hpp"
#include "net/heat.hpp"
#include "net/orders.hpp"

namespace millrace::amqp {

using net::Orders;

struct Source {
    std::string queue;
    bool quorum;  ///< Or of a type that is not known.
    bool limits_deliveries, ordered, looking;
};

/// One epoch of a consumer: a channel on a queue that exists, until the broker or the connection ends it.
///
/// A kept message stays unacked and uses up its place in the prefetch, so the next ones take a new basic.consume.
/// A channel that has kept many is set aside for a new one: the broker searches all that a channel holds at each ack,
/// and a quorum queue shuffles what a channel returns from more than 32 consumers.
///
/// A quorum queue also puts what is returned behind all that was returned earlier and still waits. So an ordered reader
/// of one subscribes just once, always as deeply: that takes all that the last such reader left. It returns nothing
/// until its channel goes, and then everything in one piece.
class Subscription final : private Channel::Listener {
public:
    Subscription(Session& session, Source source, std::uint32_t epoch, driver::Inbox& inbox);

    /// Hands over what has arrived, and carries out the orders, using up their settlements.
    Tenant::Wish step(Orders& orders, Instant now);

    /// Why the broker ended it. Do not step it then.
    const std::optional<Error>& failure() const { return failure_; }

    /// Whether the broker has taken a basic.consume.
    bool has_consumed() const { return has_consumed_; }

    /// Tells the inbox that what it holds has gone back.
    void report_lost() const;

    /// Takes the place of `step`, and hands over nothing more. Returns when it is safe to close.
    Instant wind_down(Orders& orders, Instant now);

    /// Closes the channel, which releases what is unsettled. Returns the channel's number.
    std::uint16_t close(bool delete_queue);

private:
    enum class State : std::uint8_t {
        idle,
        consuming,
        draining,  ///< About to cancel. Answers wait for that, or the broker would refill what they free.
        cancelling,
    };

    void heard(const Frame& frame) override;
    void refused(const Reply& reply) override;

    driver::Batch take_arrivals(Instant now);
    void deliver(driver::Batch batch);
    std::uint32_t wanted_prefetch(driver::Window window);
    bool has_its_turn(Instant now);
    void obey(Orders& orders, Instant now);
    void settle(std::vector<driver::Settlement>& settlements);
    void park_releases(Orders& orders, Instant now);
    bool has_drained(Instant now);
    void send_answers(Instant now);
    void cancel(Instant now);
    bool should_resubscribe(bool grown, Instant now) const;
    Instant stalls_at() const;
    Instant resumes_at() const;
    void change_channel();
    Instant close_earlier_channels(Instant now);
    void consume(Instant now);
    void probe(Orders& orders, Instant now);
    void count(Instant now);
    bool is_settled_in(std::uint32_t ready, Instant now) const;
    std::optional<Duration> pace(Instant now) const;

    Channel& channel() { return channels_.back(); }
    std::size_t room() const { return window_ - std::min<std::size_t>(window_, unsettled_.size()); }
    std::size_t credit() const;
    std::string consumer_tag() const;

    Session& session_;
    const Source source_;
    const std::uint32_t epoch_;
    driver::Inbox& inbox_;
    std::deque<Channel> channels_;  ///< All but the last hold only what is kept.
    std::uint64_t base_ = 0;        ///< Tags go on from this on the last channel, where the broker counts from 1.
    Assembler assembler_;
    Unsettled unsettled_;
    std::vector<Unsettled::Answer> answers_;  ///< Not yet sent.
    std::size_t withheld_ = 0;                ///< How much of the prefetch they will free.
    std::vector<driver::Settlement> parked_;  ///< Releases, which still count as unsettled.
    Instant parked_until_ = never;
    std::optional<Reserve> reserve_;  ///< For an ordered reader of a quorum queue.
    Scales scales_;
    std::vector<driver::Settlement> shed_;  ///< Too heavy to hold. They go back once nothing more can overtake them.
    std::optional<Error> failure_;

    /// An ordered reader's wait for other consumers to go.
    struct Standby {
        Instant until = never, next_look{};
    };
    std::optional<Standby> standby_;

    State state_ = State::idle;
    std::uint32_t window_ = 0;
    std::size_t prefetch_ = 0;  ///< Less what it has brought and is kept.
    std::uint64_t subscriptions_ = 0, first_on_channel_ = 0;
    std::uint64_t last_tag_ = 0;
    std::uint64_t last_old_tag_ = 0;  ///< Tags up to this were delivered to an earlier basic.consume.
    bool has_consumed_ = false, winding_down_ = false;
    Instant subscribed_{}, delivered_{}, released_{}, last_answer_{}, drain_ends_{}, cancelled_{}, lingers_until_{};
    std::size_t recent_answers_ = 0;
    net::Heat heat_;

    /// A channel has been closed, and the queue has yet to count more than `ready`.
    struct Returning {
        std::uint32_t ready = 0;
        Instant until{};
    };
    std::optional<Returning> returning_;

    struct Probe {
        std::uint64_t ticket = 0;
        Instant started{};
    };
    std::optional<std::uint32_t> ready_;  ///< A count that has come and not yet been used.
    Instant next_count_{};
    std::optional<Probe> probe_;
};

}  // namespace millrace::amqp
