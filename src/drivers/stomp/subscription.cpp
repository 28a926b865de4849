#include "drivers/stomp/subscription.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "drivers/stomp/errand.hpp"

namespace millrace::stomp {
namespace {

using namespace std::chrono_literals;
using State = Holding::State;

/// No window is deeper.
constexpr std::size_t fixed_prefetch = 1000;

/// A header's line may have 10 KiB.
constexpr std::size_t max_selector = 8000;

/// How long a feed may be smaller than the room that emptied shelves have left.
constexpr Duration starving_time = 20ms;

/// How long one that is half full of kept messages may go without another. Sealing it would cost the broker far less.
constexpr Duration narrow_time = 250ms;

/// A feed this deep has quick handlers.
constexpr std::size_t cumulative_prefetch = 250;
constexpr Duration stuck_time = 20ms;

constexpr std::string_view returned = "JMSRedelivered = TRUE";
constexpr std::size_t max_sweep = 10'000;

/// Ended subscriptions, and the messages that they had.
constexpr std::size_t max_litter = 4096;

/// A feed is read at a pace of one millisecond for each so many of its messages.
constexpr std::size_t paced_prefetch = 250;

void append_literal(std::string& selector, std::string_view text) {
    selector += '\'';
    for (const char c : text) selector.append(c == '\'' ? 2 : 1, c);
    selector += '\'';
}

}  // namespace

Subscription::Subscription(std::string& out, const Destination& destination, Reading reading, std::uint32_t epoch,
                           driver::Inbox& inbox)
    : out_(out),
      destination_(destination),
      looking_(reading == Reading::looking),
      fixed_(reading == Reading::ordered || !is_shared()),
      inbox_(inbox),
      holdings_(epoch) {
    if (fixed_) open_feed(fixed_prefetch);
    ask(Errand::attach);
}

bool Subscription::wants_new_connection() const {
    return litter_ >= max_litter && is_shared() && holdings_.empty() && shelves_.empty() && errand_ == Errand::none;
}

void Subscription::hear(const Frame& message, std::size_t input_size) {
    const auto id = parse_number<std::uint32_t>(message.field("subscription")).value_or(0);
    if (feed_ && id == feed_->id) {
        holdings_.add(message, input_size);
        ++feed_->unacked;
        ++arrivals_;
        among_returns_ = !fixed_ && !message.field("redelivered").empty();
    } else if (sweep_ && id == sweep_->id) {
        ++sweep_->found;
    } else if (errand_ != Errand::none && id == marker_) {
        on_marker();
    } else if (shelves_.contains(id)) {
        on_shelved(message);
    }
    // Any other was on its way when its subscription ended, and has gone back.
}

net::Plan Subscription::step(net::Orders& orders, Instant now) {
    if (std::exchange(window_, orders.window.messages) != window_ && feed_ && !fixed_) {
        must_regroup_ = must_regroup_ || reach() != window_;
    }
    take_settlements(orders);
    if (!attached_) return {};
    holdings_.hand_over(window_, feed_ ? feed_->id : 0, inbox_);

    // Acks make the feed bring more. What is on its way when it ends goes back behind other returned messages, and so
    // out of order. So it gets no acks until then, and ends only when it is full or the queue has nothing for it.
    write_acks(!must_regroup_);
    seal();
    auto wake = review_stuck_acks(orders.probe.has_value(), now);
    if (!fixed_) wake = std::min(wake, review_feed(now));
    answer_probe(orders);

    heat_.add(arrivals_ - std::exchange(arrivals_at_step_, arrivals_), now);
    const bool paced = feed_ && errand_ == Errand::none && heat_.hot(now);
    const auto depth = paced ? std::min(feed_->prefetch, window_) : 0;
    return {.wake = wake, .pace = 1ms * std::min<std::size_t>(depth / paced_prefetch, 4)};
}

bool Subscription::wind_up(const net::Orders& orders, Instant now) {
    take_settlements(orders);
    if (has_kept_ && !fixed_ && !give_back_the_kept(now)) return false;
    if (!among_returns_ && !sweep_) write_acks(true);
    if (among_returns_ || sweep_ || last_stuck_ack() != 0) {
        // Only a regroup gives messages back in order, or frees a stuck ack.
        window_ = 0;
        must_regroup_ = must_regroup_ || feed_;
        holdings_.for_each([this](const Holding& holding) {
            if (auto* held = holdings_.settle({holdings_.token(holding.sequence), driver::Settlement::Verb::release}))
                release(*held);
        });
        write_acks(!must_regroup_);
        review_feed(now);
        if (must_regroup_) return false;
    }
    write_acks(true);
    if (!unsent_acks_.empty()) return false;
    // The broker would end them in no order, and its messages return in the order that they end.
    for (const auto& [id, shelf] : shelves_) unsubscribe(id, shelf.unacked);
    if (feed_) unsubscribe(feed_->id, feed_->unacked);
    return true;
}

void Subscription::report_lost() {
    if (holdings_.unsettled() > 0 || has_kept_)
        inbox_.lost(holdings_.token(0), holdings_.token(std::numeric_limits<std::uint64_t>::max()));
}

void Subscription::take_settlements(const net::Orders& orders) {
    std::vector<Holding*> released;
    for (const auto& settlement : orders.settlements) {
        auto* holding = holdings_.settle(settlement);
        if (holding == nullptr) continue;
        if (holding->state == State::acked) unsent_acks_.push_back(holding->sequence);
        if (holding->state == State::released) released.push_back(holding);
        if (holding->state == State::kept) keep(*holding);
    }
    std::ranges::sort(released, std::greater{}, &Holding::sequence);
    for (auto* holding : released) fixed_ ? holdings_.wait_again(*holding) : release(*holding);
}

void Subscription::release(Holding& holding) {
    must_regroup_ = has_released_ = true;
    if (const auto shelf = shelves_.find(holding.subscription); shelf != shelves_.end()) shelf->second.spoilt = true;
}

void Subscription::keep(const Holding& holding) {
    const auto shelf = shelves_.find(holding.subscription);
    ++(shelf == shelves_.end() ? feed_->kept : shelf->second.kept);
    has_kept_ = true;
    starved_ = never;
    if (!fixed_ || !is_shared()) return;
    // A reader that passes messages by is not ordered, and an exclusive feed would let no other follow it.
    fixed_ = false;
    must_regroup_ = among_returns_ = true;
}

void Subscription::seal() {
    if (holdings_.kept() == 0 || fixed_ || must_regroup_ || errand_ == Errand::shelve) return;
    if (feed_ && feed_->kept == feed_->prefetch) {
        shelves_[feed_->id] = {.unacked = feed_->kept, .kept = feed_->kept};
        feed_.reset();
    }
    holdings_.for_each([this](Holding& holding) {
        const auto shelf = shelves_.find(holding.subscription);
        if (shelf != shelves_.end() && shelf->second.kept == shelf->second.unacked) holdings_.forget(holding);
    });
}

/// A feed would take what the shelves give back, so it goes first, and leaves its own messages on the last of them.
bool Subscription::give_back_the_kept(Instant now) {
    window_ = 0;
    holdings_.for_each([this](const Holding& holding) {
        if (holdings_.settle({holdings_.token(holding.sequence), driver::Settlement::Verb::keep}) != nullptr)
            keep(holding);
    });
    must_regroup_ = must_regroup_ || feed_;
    write_acks(false);
    review_feed(now);
    if (must_regroup_ || errand_ != Errand::none) return false;
    holdings_.for_each([this](Holding& holding) { holdings_.forget(holding); });
    for (auto& [id, shelf] : shelves_) shelf.spoilt = true;
    must_regroup_ = has_released_ = true;
    has_kept_ = false;
    return true;
}

void Subscription::write_acks(bool of_the_feed) {
    std::erase_if(unsent_acks_, [&](std::uint64_t sequence) {
        auto* holding = holdings_.find(holdings_.token(sequence));
        if (holding == nullptr) return true;
        const auto ack = holding->names().ack;
        const bool fed = feed_ && holding->subscription == feed_->id;
        if (ack.empty() || (fed && (!of_the_feed || (feed_->cumulative && !holding->names().opaque)))) return false;
        // A NACK moves it, whole and alone, to the broker's own dead letters.
        put_frame(out_, holding->names().opaque ? "NACK" : "ACK", {{"id", ack}});
        leave(*holding);
        return true;
    });
    if (of_the_feed && feed_ && feed_->cumulative && !unsent_acks_.empty()) ack_the_head();
}

void Subscription::ack_the_head() {
    Holding* last = nullptr;
    bool at_head = true;
    holdings_.for_each([&](Holding& holding) {
        if (holding.subscription != feed_->id) return;
        at_head = at_head && holding.state == State::acked;
        if (!at_head) return;
        if (last != nullptr) leave(*last);
        last = &holding;
    });
    if (last == nullptr) return;
    put_frame(out_, "ACK", {{"id", last->names().ack}});
    leave(*last);
    std::erase_if(unsent_acks_,
                  [this](std::uint64_t each) { return holdings_.find(holdings_.token(each)) == nullptr; });
}

std::uint64_t Subscription::last_stuck_ack() {
    std::uint64_t last = 0;
    if (!feed_ || !feed_->cumulative) return last;
    for (const auto sequence : unsent_acks_) {
        const auto* holding = holdings_.find(holdings_.token(sequence));
        if (holding != nullptr && holding->subscription == feed_->id) last = std::max(last, sequence);
    }
    return last;
}

Instant Subscription::review_stuck_acks(bool urgent, Instant now) {
    const auto last = must_regroup_ ? 0 : last_stuck_ack();
    if (last == 0) {
        stuck_ = {};
    } else if (holdings_.find(holdings_.token(stuck_.sequence)) == nullptr) {
        stuck_ = {last, now + stuck_time};
    }
    if (last != 0 && (urgent || now >= stuck_.until)) {
        must_regroup_ = scattered_ = true;
        stuck_ = {};
    }
    return stuck_.until;
}

void Subscription::leave(Holding& holding) {
    if (const auto shelf = shelves_.find(holding.subscription); shelf == shelves_.end()) {
        --feed_->unacked;
    } else if (shelf->second.kept -= holding.state == State::kept ? 1 : 0; --shelf->second.unacked == 0) {
        unsubscribe(shelf->first, 0);
        shelves_.erase(shelf);
    }
    holdings_.forget(holding);
}

/// How many can be unsettled at once, with this feed.
std::size_t Subscription::reach() const {
    auto count = feed_->prefetch - feed_->kept;
    for (const auto& [id, shelf] : shelves_) count += shelf.unacked - shelf.kept;
    return count;
}

Instant Subscription::review_feed(Instant now) {
    const bool too_small = feed_ && !must_regroup_ && (has_kept_ ? 2 * reach() <= window_ : reach() < window_);
    starved_ = too_small ? std::min(starved_, now + (has_kept_ ? narrow_time : starving_time)) : never;
    if (now >= starved_) {
        // Another feed that left room for the shelves would soon be too small in its turn.
        generous_ = !has_kept_;
        must_regroup_ = true;
        starved_ = never;
    }
    if (must_regroup_ && errand_ == Errand::none) prepare_to_regroup();
    if (!feed_ && !must_regroup_) {
        const auto taken = holdings_.unsettled();
        if (taken < window_) open_feed(generous_ ? window_ : window_ - taken);
        generous_ = false;
    }
    return starved_;
}

void Subscription::open_feed(std::size_t prefetch) {
    const bool cumulative = !fixed_ && !scattered_ && !has_kept_ && !looking_ && prefetch >= cumulative_prefetch;
    feed_ = {.id = ++last_id_, .prefetch = prefetch, .cumulative = cumulative};
    // The broker may still hold messages for a connection that is dead, and an ordered feed must not get ahead of them.
    const bool exclusive = fixed_ && is_shared();
    const auto shared = cumulative ? Manner::cumulative : looking_ ? Manner::yielding : Manner::plain;
    put_subscription(out_, std::to_string(feed_->id), destination_, prefetch, exclusive ? Manner::exclusive : shared);
}

void Subscription::prepare_to_regroup() {
    if (!quiet_ && !feed_is_full()) {
        ask(Errand::quieten);
    } else if (!sweep_ && among_returns_ && (has_released_ || holdings_.has_waiting())) {
        sweep_ = {.id = select(returned, max_sweep)};
        ask(Errand::quieten);
    } else {
        regroup();
    }
}

void Subscription::regroup() {
    std::map<std::uint32_t, std::size_t> ending;
    std::erase_if(shelves_, [&](const auto& shelf) {
        if (shelf.second.spoilt) ending.emplace(shelf.first, shelf.second.unacked);
        return shelf.second.spoilt;
    });
    if (feed_) ending.emplace(feed_->id, feed_->unacked);
    feed_.reset();
    among_returns_ = among_returns_ || (has_kept_ && holdings_.has_waiting());
    holdings_.drop_waiting();

    std::vector<Holding*> in_use;
    holdings_.for_each([&](Holding& holding) {
        if (!ending.contains(holding.subscription)) return;
        holding.state == State::released ? holdings_.forget(holding) : in_use.push_back(&holding);
    });
    // The sweep would take whatever else is given back. One that its finds exactly fill will not.
    const auto sweep = std::exchange(sweep_, std::nullopt);
    const auto lifted = sweep && sweep->found > 0 ? select(returned, sweep->found) : 0;
    if (sweep) unsubscribe(sweep->id, sweep->found);
    shelve(in_use);
    for (const auto& [id, unacked] : ending) unsubscribe(id, unacked);
    if (lifted != 0) unsubscribe(lifted, sweep->found);
    if (!in_use.empty()) ask(Errand::shelve);
    must_regroup_ = has_released_ = quiet_ = false;
}

void Subscription::shelve(const std::vector<Holding*>& holdings) {
    for (auto next = holdings.begin(); next != holdings.end();) {
        const auto id = last_id_ + 1;
        auto& count = shelves_[id].unacked;
        std::string selector = "JMSMessageID IN (";
        for (; next != holdings.end() && selector.size() < max_selector; ++next, ++count) {
            auto& holding = **next;
            append_literal(selector, holding.names().message_id.substr(0, 500));
            selector += ',';
            moving_.emplace(holding.names().message_id, holding.sequence);
            holding.names().ack = {};
            holding.subscription = id;
            shelves_[id].kept += holding.state == State::kept ? 1 : 0;
        }
        selector.back() = ')';
        select(selector, count);
    }
}

std::uint32_t Subscription::select(std::string_view selector, std::size_t prefetch) {
    // The highest priority, 127, would take over from an exclusive consumer.
    put_frame(out_, "SUBSCRIBE",
              {{"id", std::to_string(++last_id_)},
               {"destination", destination_.path()},
               {"ack", "client-individual"},
               {"activemq.prefetchSize", std::to_string(prefetch)},
               {"activemq.priority", "126"},
               {"selector", selector}});
    return last_id_;
}

void Subscription::on_shelved(const Frame& message) {
    const auto found = moving_.find(message.field("message-id"));
    if (found == moving_.end()) return;
    auto& holding = *holdings_.find(holdings_.token(found->second));
    if (!holdings_.is_the_same(holding, message)) return;
    holding.names().ack = holding.parcel->arena.keep(message.field("ack"));
    moving_.erase(found);
}

void Subscription::unsubscribe(std::uint32_t id, std::size_t unacked) {
    put_frame(out_, "UNSUBSCRIBE", {{"id", std::to_string(id)}});
    litter_ += 1 + unacked;
}

void Subscription::ask(Errand errand) {
    errand_ = errand;
    marker_ = ++last_id_;
    put_marker_request(out_, std::to_string(marker_), destination_);
}

void Subscription::on_marker() {
    unsubscribe(marker_, 0);
    const auto errand = std::exchange(errand_, Errand::none);
    attached_ = true;
    quiet_ = errand == Errand::quieten;
    if (errand != Errand::shelve) return;
    // What has not reached its shelf has expired, or gone to another consumer.
    moving_.clear();
    holdings_.for_each([&](Holding& holding) {
        if (!holding.names().ack.empty() || !shelves_.contains(holding.subscription)) return;
        const auto token = holdings_.token(holding.sequence);
        if (holding.state == State::unsettled || holding.state == State::kept) inbox_.lost(token, token);
        lost_an_ack_ = lost_an_ack_ || holding.state == State::acked;
        leave(holding);
    });
}

void Subscription::answer_probe(net::Orders& orders) {
    if (errand_ != Errand::none) return;
    if (probing_) {
        // The broker reads its store a page at a time, so only a marker that comes alone shows an empty queue.
        const bool alone = arrivals_ == arrivals_at_probe_;
        probe_repeated_ = !alone && !feed_is_full() && !probe_repeated_;
        if (!probe_repeated_) {
            const auto rest = alone && had_room_ ? driver::Backlog::none : driver::Backlog::unknown;
            inbox_.probed(*probing_, holdings_.has_waiting() ? driver::Backlog::some : rest);
            if (orders.probe == probing_) orders.probe.reset();
        }
    }
    probing_ = orders.probe;
    if (!probing_) return;
    arrivals_at_probe_ = arrivals_;
    had_room_ = !feed_is_full();
    ask(Errand::probe);
}

}  // namespace millrace::stomp
