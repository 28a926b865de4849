#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/stomp/holdings.hpp"
#include "drivers/stomp/settings.hpp"
#include "net/heat.hpp"
#include "net/orders.hpp"
#include "net/protocol.hpp"

namespace millrace::stomp {

enum class Reading : std::uint8_t { shared, ordered, looking };

/// Carries out a consumer's orders for the life of one connection.
///
/// Messages come by the *feed*, a STOMP subscription whose prefetch is the window. STOMP can neither change a prefetch
/// nor give one message back: it can only end a subscription, which gives back all that is unacked. So to resize or
/// release we *regroup*. First come *shelves*, subscriptions that outrank any other and select the ids of the messages
/// that are still in use. Then the feed ends, and in that one step the broker moves those to the shelves and puts the
/// rest back. They are acked there, and a shelf ends once it is empty.
///
/// The broker puts what is given back behind all that was given back earlier and still waits. Where there may be any
/// such, a *sweep* first counts it, so that it can be lifted out of the queue and put back last.
///
/// A deep feed is *cumulative*: one ack serves for the run of acked messages at its head, which saves the broker a
/// third of its work. An ack behind a message that is still in use is *stuck*. If it stays so, a regroup moves it to a
/// shelf, where acks are individual, as they then are on every later feed.
///
/// A kept message stays unacked. A feed that is full of them is *sealed*: it counts as a shelf, only its size is
/// remembered, and a new feed opens. One that they have narrowed without filling is regrouped.
///
/// A *fixed* feed never regroups, and what is past the window or released waits here. A topic's is fixed, and a
/// temporary queue's, since nobody else could take its messages. So is an ordered one. No sweep comes before a crash,
/// so its messages go back in order only if it was deep enough to take all that had been given back before.
class Subscription {
public:
    Subscription(std::string& out, const Destination& destination, Reading reading, std::uint32_t epoch,
                 driver::Inbox& inbox);

    /// Whether the broker has let us read the destination.
    bool attached() const { return attached_; }

    /// Whether an ack has been lost, or would be if the connection went now.
    bool owes_acks() const { return lost_an_ack_ || !unsent_acks_.empty(); }

    /// ActiveMQ keeps an ended subscription, and what that had unacked, for as long as the connection lasts.
    /// This is true when there is much of that, and nothing would be lost with the connection.
    bool wants_new_connection() const;

    void hear(const Frame& message, std::size_t input_size);
    net::Plan step(net::Orders& orders, Instant now);

    /// For closing orders. True once every ack is written, and every subscription ended.
    bool wind_up(const net::Orders& orders, Instant now);

    void report_lost();

private:
    /// Why a marker is on its way.
    enum class Errand : std::uint8_t { none, attach, quieten, shelve, probe };

    struct Feed {
        std::uint32_t id = 0;
        std::size_t prefetch = 0, unacked = 0, kept = 0;
        bool cumulative = false;
    };

    struct Stuck {
        std::uint64_t sequence = 0;
        Instant until = never;
    };

    struct Shelf {
        std::size_t unacked = 0, kept = 0;
        bool spoilt = false;  ///< One of its messages was released.
    };

    struct Sweep {
        std::uint32_t id = 0;
        std::size_t found = 0;
    };

    void take_settlements(const net::Orders& orders);
    void release(Holding& holding);
    void keep(const Holding& holding);
    void seal();
    bool give_back_the_kept(Instant now);
    void write_acks(bool of_the_feed);
    void ack_the_head();
    std::uint64_t last_stuck_ack();
    Instant review_stuck_acks(bool urgent, Instant now);
    void leave(Holding& holding);

    /// Whether others may read the destination, and it outlasts the connection.
    bool is_shared() const { return destination_.kind == Destination::Kind::queue; }
    std::size_t reach() const;
    bool feed_is_full() const { return !feed_ || feed_->unacked >= feed_->prefetch; }
    Instant review_feed(Instant now);
    void open_feed(std::size_t prefetch);
    void prepare_to_regroup();
    void regroup();
    void shelve(const std::vector<Holding*>& holdings);
    void on_shelved(const Frame& message);
    std::uint32_t select(std::string_view selector, std::size_t prefetch);
    void unsubscribe(std::uint32_t id, std::size_t unacked);

    void ask(Errand errand);
    void on_marker();
    void answer_probe(net::Orders& orders);

    std::string& out_;
    const Destination& destination_;
    const bool looking_;
    bool fixed_;
    driver::Inbox& inbox_;

    Holdings holdings_;
    std::vector<std::uint64_t> unsent_acks_;
    Stuck stuck_;
    bool scattered_ = false;  ///< Acks have stayed stuck on this connection.
    std::optional<Feed> feed_;
    std::map<std::uint32_t, Shelf> shelves_;
    std::map<std::string, std::uint64_t, std::less<>> moving_;  ///< From message ids to sequences.
    std::optional<Sweep> sweep_;
    std::uint32_t last_id_ = 0;

    std::size_t window_ = 0;
    bool must_regroup_ = false, has_released_ = false, has_kept_ = false;
    bool among_returns_ = false;  ///< The last message had been given back before, so the next may have been too.
    bool quiet_ = false;          ///< Since it was asked to regroup, the feed has brought all that it would.
    bool generous_ = false;       ///< The next feed gets the whole window, whatever is shelved.
    Instant starved_ = never;     ///< When the feed will have been too small for too long.

    Errand errand_ = Errand::none;
    std::uint32_t marker_ = 0;
    std::uint64_t arrivals_ = 0, arrivals_at_probe_ = 0, arrivals_at_step_ = 0;
    std::optional<std::uint64_t> probing_;
    bool had_room_ = false, probe_repeated_ = false;

    net::Heat heat_;
    std::size_t litter_ = 0;
    bool attached_ = false, lost_an_ack_ = false;
};

}  // namespace millrace::stomp
