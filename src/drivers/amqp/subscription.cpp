#include "drivers/amqp/subscription.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "drivers/amqp/errand.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;
using Verb = driver::Settlement::Verb;

constexpr std::uint32_t max_prefetch = std::numeric_limits<std::uint16_t>::max();

/// How long part of the window may lie unused because the prefetch is spent.
constexpr Duration stall_limit = 250ms;

/// How long a queue may take to act on a settlement. AMQP confirms none, and a count can overtake them.
constexpr Duration settling_time = 200ms;

/// A quorum queue takes back the deliveries that a cancel overtakes, counts them, and reorders them. So a cancel first
/// waits until the prefetch is spent or the queue is empty, for at most this long.
constexpr Duration draining_time = 1s;

/// How long it may take for those deliveries to count as ready again.
constexpr Duration taking_back_time = 50ms;

/// A quorum queue redelivers in the order of release, but a closing channel returns all that it holds in queue order.
/// A window of zero often comes before a close, so releases then wait up to this long for earlier deliveries.
constexpr Duration parking_time = 500ms;

/// While 32 answers await their commit, the channel of a quorum queue keeps later ones back, and loses them if it is
/// closed. Nothing says when they have gone, so after a run of answers a close waits.
constexpr std::size_t run_of_answers = 16;
constexpr Duration linger = 100ms;

/// A paced round trip takes about 3 ms, which a shallower window than this could not cover.
constexpr std::size_t deep_window = 256;

/// When a channel has kept enough, and how many consumers it may have had.
constexpr std::size_t kept_on_a_channel = 2000, consumers_on_a_channel = 16;

/// Each stop counts as a delivery of the whole reserve. If a worker handles even one message in a life, none in a
/// reserve of 16 reaches RabbitMQ's default limit of 20.
constexpr std::uint16_t usual_reserve = 256, reserve_under_a_limit = 16;

constexpr Duration standby_look = 50ms;

/// RabbitMQ gives up on a connection after two to three heartbeats of silence.
Duration time_to_be_missed(Duration heartbeat) { return 3 * heartbeat + 1s; }

/// Any request that changes nothing: its answer shows that the channel has dealt with all that came before.
Request fence() { return request::prefetch(1); }

}  // namespace

Subscription::Subscription(Session& session, Source source, std::uint32_t epoch, driver::Inbox& inbox)
    : session_(session), source_(std::move(source)), epoch_(epoch), inbox_(inbox) {
    if (source_.ordered) standby_ = Standby{};
    if (source_.ordered && source_.quorum) reserve_.emplace();
    channels_.emplace_back(session_, static_cast<Listener*>(this));
}

void Subscription::heard(const Frame& frame) {
    if (frame.type != Frame::Type::method || frame.method() == Method::basic_deliver) {
        assembler_.add(frame);
    } else if (frame.method() == Method::basic_cancel) {
        failure_ = Error{ErrorCode::unavailable,
                         fmt::format("RabbitMQ cancelled the consumer of queue {}: the queue was deleted, its node "
                                     "failed, or a delivery was held past consumer_timeout",
                                     quote(source_.queue))};
    }
}

void Subscription::refused(const Reply& reply) {
    failure_ = error_of(reply);
    if (!reply.says("acknowledgement")) return;
    failure_ = Error{ErrorCode::unavailable,
                     fmt::format("a delivery was held past RabbitMQ's consumer_timeout; raise that setting or shorten "
                                 "the handler: {}",
                                 reply.text)};
}

// Padded, because a quorum queue returns what a closed channel held in the order of these names.
std::string Subscription::consumer_tag() const { return fmt::format("millrace-{:010}", subscriptions_); }

Tenant::Wish Subscription::step(Orders& orders, Instant now) {
    reserve_ ? reserve_->add(take_arrivals(now)) : deliver(take_arrivals(now));
    obey(orders, now);
    if (reserve_) deliver(reserve_->take(orders.window.messages));
    probe(orders, now);
    if (failure_) return {.wake = now};
    if (channel().waiting()) return {.pace = 0s};
    if (state_ == State::draining) return {.wake = next_count_, .pace = 0s};
    const auto resumes = state_ == State::idle && now < resumes_at() ? resumes_at() : never;
    const auto looks = standby_ && room() > 0 ? standby_->next_look : never;
    return {.wake = std::min({stalls_at(), resumes, looks, parked_until_, probe_ ? next_count_ : never}),
            .pace = pace(now)};
}

driver::Batch Subscription::take_arrivals(Instant now) {
    if (assembler_.size() == 0) return {};
    auto batch = assembler_.take(epoch_, base_);
    const auto shed_before = shed_.size();
    for (const auto& item : batch.items) {
        const auto size = item.record.body.size();
        const bool may_shed = !reserve_ && !source_.limits_deliveries;
        const bool sheds = !shed_.empty() || (!scales_.weigh(size, unsettled_) && may_shed);
        if (sheds) shed_.push_back({item.token, Verb::release});
        unsettled_.add(item.token.sequence, sheds ? 0 : size);
    }
    last_tag_ = unsettled_.last();
    delivered_ = now;
    heat_.add(batch.items.size(), now);
    batch.items = batch.items.first(batch.items.size() - (shed_.size() - shed_before));
    return batch;
}

void Subscription::deliver(driver::Batch batch) {
    if (!batch.items.empty()) inbox_.deliver(std::move(batch));
}

std::uint32_t Subscription::wanted_prefetch(driver::Window window) {
    if (reserve_) {
        const auto usual = source_.limits_deliveries ? reserve_under_a_limit : usual_reserve;
        return window.messages > 0 || subscriptions_ > 0 ? session_.settings().ordered_prefetch.value_or(usual) : 0;
    }
    scales_.allow(window.bytes);
    return scales_.narrow(std::min(window.messages, max_prefetch));
}

// Another consumer may be a dead one, whose messages are older than any that we would get.
bool Subscription::has_its_turn(Instant now) {
    if (standby_ && now >= standby_->until) standby_.reset();
    if (!standby_) return true;
    if (now < standby_->next_look || channel().waiting()) return false;
    standby_ = {std::min(standby_->until, now + time_to_be_missed(session_.settings().heartbeat)), now + standby_look};
    channel().ask(request::find_queue(source_.queue), [this](const Reply& reply) {
        if (reply.consumers == 0) standby_.reset();
    });
    return false;
}

void Subscription::obey(Orders& orders, Instant now) {
    const auto window = wanted_prefetch(orders.window);
    const bool grown = window > std::exchange(window_, window);
    std::erase_if(orders.settlements, [this](const auto& settlement) { return settlement.token.epoch != epoch_; });
    if (reserve_) reserve_->settle(orders.settlements);
    if (state_ == State::idle) {
        orders.settlements.insert(orders.settlements.end(), shed_.begin(), shed_.end());
        shed_.clear();
    }
    if (source_.quorum) park_releases(orders, now);
    settle(orders.settlements);

    if (state_ == State::consuming && (!shed_.empty() || should_resubscribe(grown, now))) {
        state_ = State::draining;
        drain_ends_ = now + draining_time;
    }
    if (state_ == State::draining) {
        if (!has_drained(now)) return;
        cancel(now);
    }
    send_answers(now);
    if (state_ == State::idle && !winding_down_ && room() > 0 && now >= resumes_at() && has_its_turn(now)) consume(now);
}

void Subscription::settle(std::vector<driver::Settlement>& settlements) {
    const auto kept = static_cast<std::size_t>(std::ranges::count_if(settlements, [this](const auto& each) {
        return each.verb == Verb::keep && each.token.sequence > last_old_tag_ &&
               unsettled_.contains(each.token.sequence);
    }));
    const auto before = unsettled_.count_after(last_old_tag_);
    unsettled_.settle(settlements, answers_);
    withheld_ += before - unsettled_.count_after(last_old_tag_) - kept;
    prefetch_ -= std::min(prefetch_, kept);
    settlements.clear();
}

void Subscription::park_releases(Orders& orders, Instant now) {
    auto& settlements = orders.settlements;
    const bool may_wait = window_ == 0 && (winding_down_ || (!orders.probe && now < parked_until_));
    if (may_wait) {
        const auto releases =
            std::ranges::partition(settlements, [](const auto& s) { return s.verb != Verb::release; });
        parked_.insert(parked_.end(), releases.begin(), releases.end());
        settlements.erase(releases.begin(), releases.end());
        if (parked_.empty()) return;
        parked_until_ = std::min(parked_until_, now + parking_time);
        const bool all_in_one = parked_.size() + settlements.size() == unsettled_.size() &&
                                parked_.size() <= Unsettled::most_released_at_once;
        if (winding_down_ || !all_in_one) return;
    }
    settlements.insert(settlements.end(), parked_.begin(), parked_.end());
    parked_.clear();
    parked_until_ = never;
}

bool Subscription::has_drained(Instant now) {
    // RabbitMQ 4 answers neither a consume nor a cancel that follows it too closely.
    if (channel().waiting()) return false;
    const bool empty = std::exchange(ready_, std::nullopt) == 0U;
    if (!source_.quorum || credit() == 0 || empty || now >= drain_ends_) return true;
    count(now);
    return false;
}

void Subscription::send_answers(Instant now) {
    for (const auto& [tag, verb, multiple] : answers_) {
        channel().tell(verb == Verb::ack ? request::ack(tag - base_, multiple)
                                         : request::requeue(tag - base_, multiple));
        if (verb == Verb::release) released_ = now;
        recent_answers_ = now < last_answer_ + settling_time ? recent_answers_ + 1 : 1;
        last_answer_ = now;
    }
    answers_.clear();
    withheld_ = 0;
}

void Subscription::cancel(Instant now) {
    if (source_.quorum && credit() > 0) cancelled_ = now;
    state_ = State::cancelling;
    channel().ask(request::cancel(consumer_tag()), [this](const Reply&) { state_ = State::idle; });
}

/// How many more the broker may send without another answer.
std::size_t Subscription::credit() const {
    if (state_ == State::idle || state_ == State::cancelling) return 0;
    return prefetch_ - std::min(prefetch_, unsettled_.count_after(last_old_tag_) + withheld_);
}

// A prefetch is fixed when it subscribes, and does not count what earlier subscriptions delivered.
bool Subscription::should_resubscribe(bool grown, Instant now) const {
    const auto reach = unsettled_.size() - unsettled_.count_after(last_old_tag_) + prefetch_;
    if (reach >= window_) return reach > window_;
    const bool much_deeper = room() >= prefetch_ + (prefetch_ + 1) / 2;
    return grown || much_deeper || (withheld_ == 0 && now >= stalls_at());
}

Instant Subscription::stalls_at() const {
    const bool spent = state_ == State::consuming && room() > 0 && credit() == 0;
    return spent ? std::max(delivered_, subscribed_) + stall_limit : never;
}

// A reader that keeps gets whole windows, unless it is slow to settle the last one.
Instant Subscription::resumes_at() const {
    return unsettled_.kept() > 0 && unsettled_.size() > 0 ? delivered_ + stall_limit : Instant{};
}

void Subscription::change_channel() {
    const bool crowded = unsettled_.kept() >= kept_on_a_channel ||
                         (unsettled_.kept() > 0 && subscriptions_ - first_on_channel_ >= consumers_on_a_channel);
    const auto most_channels = std::min<std::size_t>(512, session_.max_channels() / 4);
    if (!crowded || unsettled_.size() > 0 || channels_.size() >= most_channels) return;
    channels_.emplace_back(session_, static_cast<Listener*>(this));
    unsettled_ = {};
    base_ = last_tag_;
    first_on_channel_ = subscriptions_;
}

void Subscription::consume(Instant now) {
    change_channel();
    state_ = State::consuming;
    prefetch_ = room();
    last_old_tag_ = last_tag_;
    subscribed_ = now;
    ++subscriptions_;
    channel().ask(request::prefetch(static_cast<std::uint16_t>(prefetch_)));
    // A consumer of lower priority gets only what no worker has room for.
    const auto arguments = source_.looking ? Arguments{{"x-priority", -1}} : Arguments{};
    channel().ask(request::consume(source_.queue, consumer_tag(), arguments),
                  [this](const Reply&) { has_consumed_ = true; });
}

void Subscription::probe(Orders& orders, Instant now) {
    if (channel().waiting() || state_ == State::draining) return;
    const auto ready = std::exchange(ready_, std::nullopt);
    if (probe_ && ready && is_settled_in(*ready, now)) {
        if (orders.probe == probe_->ticket) orders.probe.reset();
        const bool some = *ready > 0 || (reserve_ && reserve_->has_waiting());
        inbox_.probed(probe_->ticket, some ? driver::Backlog::some : driver::Backlog::none);
        probe_.reset();
        next_count_ = now;
    }
    if (!probe_ && orders.probe) probe_ = {*orders.probe, now};
    if (probe_) count(now);
}

void Subscription::count(Instant now) {
    if (now < next_count_) return;
    next_count_ = now + 2ms;
    channel().ask(request::find_queue(source_.queue), [this](const Reply& reply) {
        // The count can overtake deliveries inside the broker. The answer to a request made after it cannot.
        channel().ask(fence(), [this, ready = reply.messages](const Reply&) { ready_ = ready; });
    });
}

/// Whether a count can be believed, or the queue may not have caught up with our settlements.
bool Subscription::is_settled_in(std::uint32_t ready, Instant now) const {
    if (now >= probe_->started + settling_time) return true;
    if (ready == 0 && now < cancelled_ + taking_back_time) return false;
    if (ready == 0) return now >= released_ + settling_time || (delivered_ > released_ && credit() > 0);
    return credit() == 0 || delivered_ > probe_->started;
}

std::optional<Duration> Subscription::pace(Instant now) const {
    if (prefetch_ < deep_window) return now < delivered_ + 20ms ? std::optional{0s} : std::nullopt;
    if (!heat_.hot(now)) return std::nullopt;
    return prefetch_ < 4 * deep_window ? 1ms : 2ms;
}

void Subscription::report_lost() const {
    if (reserve_) {
        inbox_.lost({epoch_, 0, 0}, {epoch_, 0, std::numeric_limits<std::uint64_t>::max()});
    } else if (unsettled_.kept() > 0 || channels_.size() > 1) {
        inbox_.lost({epoch_, 0, 0}, {epoch_, 0, last_tag_});
    } else if (unsettled_.size() > 0) {
        inbox_.lost({epoch_, 0, unsettled_.first()}, {epoch_, 0, unsettled_.last()});
    }
}

Instant Subscription::wind_down(Orders& orders, Instant now) {
    orders.window = {};
    winding_down_ = true;
    take_arrivals(now);
    if (!failure_) obey(orders, now);
    if (failure_) return now;
    if (channel().waiting()) return never;
    if (state_ == State::draining) return next_count_;
    if (source_.quorum && recent_answers_ >= run_of_answers && now < last_answer_ + settling_time) {
        recent_answers_ = 0;
        lingers_until_ = never;
        channel().ask(fence());
        return never;
    }
    if (lingers_until_ == never) lingers_until_ = now + linger;
    if (now < lingers_until_) return lingers_until_;
    return source_.quorum ? close_earlier_channels(now) : now;
}

// One at a time, since a quorum queue redelivers in the order of return. It hears of a close only after the answer.
Instant Subscription::close_earlier_channels(Instant now) {
    if (channels_.size() == 1 && !returning_) return now;
    if (const auto ready = std::exchange(ready_, std::nullopt)) {
        if (returning_ && (*ready > returning_->ready || now >= returning_->until)) returning_.reset();
        if (!returning_ && channels_.size() == 1) return now;
        if (!returning_) {
            channels_.pop_front();
            returning_ = {*ready, now + settling_time};
        }
    }
    count(now);
    return next_count_;
}

std::uint16_t Subscription::close(bool delete_queue) {
    if (!failure_) send_answers({});
    if (delete_queue) channel().ask(request::delete_queue(source_.queue));
    const auto number = channel().number();
    // The latest first: a classic queue finds the place of what it takes back by walking from its head.
    for (auto i = channels_.size(); i-- > 0;) {
        // Once its consumer is cancelled, such a queue hears of a close only after the answer, and the next reader may
        // be quicker. Tag 0 stands for all.
        if (!source_.quorum && !delete_queue) channels_[i].tell(request::requeue(0, true));
        channels_[i].close();
    }
    return number;
}

}  // namespace millrace::amqp
