#include "drivers/kafka/session.hpp"

#include <algorithm>
#include <thread>

#include "core/text.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// While something has yet to succeed, it is tried this often.
constexpr auto longest_sleep = 250ms;

/// How long a probe waits for records that it knows to be on their way.
constexpr auto fetch_time = 1s;

/// A commit at the end gets this long even if nobody waits for it, since it spares the next reader a repeat.
constexpr auto least_commit_time = 1s;

/// Longer than the gap between two calls of a loop that receives.
constexpr auto idle_time = 20ms;

constexpr auto leaving_time = 1s;
constexpr auto between_surveys = 30s;

/// How long a replay waits for a group that started without its retry topic.
constexpr auto between_retry_surveys = 3s;

constexpr int request_ms = 2000;

Partitions partitions_of(const Places& places) {
    Partitions partitions;
    for (const auto& [partition, place] : places) partitions.push_back(partition);
    return partitions;
}

}  // namespace

Session::Session(Reader& reader, Partitions partitions)
    : reader_(reader),
      topics_(reader.address),
      in_group_(!reader.address.ephemeral && !reader.address.looking),
      has_commits_(!reader.address.ephemeral),
      longest_rest_(std::min<Duration>(1s, 1ms * reader.settings.number(Role::consumer, "max.poll.interval.ms") / 4)),
      reads_retries_(std::ranges::any_of(partitions, Topics::is_retry)),
      client_(reader.settings, Role::consumer, conf(), this),
      events_(rd_kafka_queue_get_consumer(client_.get())),
      intake_(reader.settings, client_, topics_, reader.holdings, reader.mailbox.bell),
      commits_(client_, events_.get(), topics_,
               std::chrono::milliseconds{reader.settings.number(Role::consumer, "auto.commit.interval.ms")},
               reader.holdings) {
    rd_kafka_poll_set_consumer(client_.get());
    reader.mailbox.bell.watch(events_.get());
    if (!in_group_) {
        change_ = {true, std::move(partitions)};
        next_survey_ = deadline_in(between_surveys);
    } else {
        subscribe();
        if (!reads_retries_ && !topics_.retry.empty()) next_survey_ = deadline_in(between_retry_surveys);
    }
}

Session::~Session() {
    client_.cut();
    if (left_) return;
    // A commit that has just failed must be back in line for a retry, where destruction cancels it.
    if (!commits_.is_caught_up()) std::this_thread::sleep_for(20ms);
    leaving_ = true;
    if (change_ && in_group_) acknowledge(*change_, {});
    acknowledge({false, assignment()}, {});
    assignment();  // The answer comes after the partitions have stopped.
}

Partitions Session::assignment() const {
    rd_kafka_topic_partition_list_t* list = nullptr;
    rd_kafka_assignment(client_.get(), &list);
    return topics_.partitions_in(PartitionList{list}.get());
}

void Session::subscribe() {
    aside_ = placed_ = false;
    probe_.reset();
    // One entry for each topic: a subscription ignores the partition.
    const auto list = topics_.list(reads_retries_ ? Partitions{0, Topics::flip(0)} : Partitions{0});
    const auto code = rd_kafka_subscribe(client_.get(), list.get());
    if (code != ok) throw error_from(code);
}

Conf Session::conf() const {
    auto conf = reader_.settings.conf(Role::consumer, {{"group.id", group_of(reader_.address)}});
    rd_kafka_conf_set_rebalance_cb(conf.get(),
                                   [](rd_kafka_t*, Code code, rd_kafka_topic_partition_list_t* list, void* client) {
                                       Client::owner<Session>(client).on_rebalance(code, list);
                                   });
    return conf;
}

void Session::on_rebalance(Code code, const rd_kafka_topic_partition_list_t* list) {
    Change change{code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, topics_.partitions_in(list)};
    if (leaving_) {
        acknowledge(change, {});
        return;
    }
    change_ = std::move(change);
    placed_ = false;
    probe_.reset();
}

void Session::run() {
    for (read_orders(); !reader_.orders.close; read_orders()) {
        poll();
        const auto now = steady_clock::now();
        const auto next = step(now);
        const bool at_rest = up_ && placed_ && !change_ && reader_.orders.probe <= reader_.probe_answered;
        reader_.mailbox.bell.wait_until(std::min(next, now + (at_rest ? longest_rest_ : longest_sleep)));
    }
}

void Session::read_orders() {
    if (reader_.orders.window.messages > 0) last_wanted_ = steady_clock::now();
    reader_.mailbox.read(reader_.orders);
    // Outside a group nothing is committed, and what was kept must stay out of a later session's sight too.
    if (!in_group_) {
        for (auto& [token, verb] : reader_.orders.settlements) {
            if (verb == driver::Settlement::Verb::keep) verb = driver::Settlement::Verb::ack;
        }
    }
    reader_.holdings.settle(reader_.orders.settlements);
}

void Session::poll() {
    using Polled = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
    while (const Polled message{rd_kafka_consumer_poll(client_.get(), 0)}) {
        if (const auto fatal = client_.trouble().fatal) throw Error{*fatal};
        // Dropping a record would let a commit pass it.
        if (message->err == ok) throw Error{ErrorCode::unavailable, "librdkafka has replaced the queue of a partition"};
        if (message->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) {
            // librdkafka looks for the coordinator even of a group that it does not join.
            if (!in_group_) continue;
            throw error_from(message->err).with_context("group " + quote(group_of(reader_.address)));
        }
        intake_.check(*message);
    }
}

Instant Session::step(Instant now) {
    auto& holdings = reader_.holdings;
    if (aside_ && reader_.orders.window.messages > 0) subscribe();
    const bool linked = is_linked();
    if (change_ && (linked || !change_->assign)) rebalance();
    if (linked && (placed_ || aside_)) report(nullptr);

    holdings.deliver(reader_.orders.window);
    if (holdings.is_low()) {
        intake_.pull();
        holdings.deliver(reader_.orders.window);
    }

    auto next = in_group_ ? commits_.step(now) : never;
    if (up_ && (placed_ || aside_)) {
        next = std::min(next, answer_probe(now));
        survey(now);
    }
    // The bell rings only as a queue stops being empty.
    return holdings.is_low() && intake_.has_records() ? now : next;
}

bool Session::is_linked() {
    const auto trouble = client_.trouble();
    if (trouble.fatal) throw Error{*trouble.fatal};
    const auto down = outage(trouble);
    if (!down) return true;
    report(&*down);
    // librdkafka reconnects by itself, but does not say when it has.
    const rd_kafka_metadata_t* answer = nullptr;
    if (rd_kafka_metadata(client_.get(), 0, nullptr, &answer, request_ms / 2) != ok) return false;
    rd_kafka_metadata_destroy(answer);
    poll();
    client_.recovered();
    return true;
}

void Session::report(const Error* down) {
    if (std::exchange(up_, down == nullptr) && down == nullptr) return;
    reader_.mailbox.link(down);
}

void Session::rebalance() {
    auto& holdings = reader_.holdings;
    const bool idle = reader_.orders.window.messages == 0 && !holdings.has_unsettled() &&
                      steady_clock::now() - idle_time > last_wanted_;
    Places places;
    if (change_->assign) {
        Places first;
        try {
            first = first_places();
            auto known = first;
            known.merge(recorded(change_->partitions));
            places = locate(change_->partitions, known);
        } catch (const Error& error) {
            if (!error.retryable()) throw;
            report(&error);
            return;
        }
        // A failure ends the session: the group may have moved on, and then no retry could succeed.
        if (in_group_ && !first.empty()) commits_.begin(first, reader_.patience());
        for (const auto& [partition, place] : places) {
            intake_.attach(partition);
            holdings.assign(partition, place);
        }
        reader_.has_started = placed_ = true;
    } else {
        read_orders();
        if (rd_kafka_assignment_lost(client_.get()) != 0) {
            const Error dropped{ErrorCode::unavailable,
                                "the group has dropped this consumer, and others may have its partitions"};
            report(&dropped);
        } else {
            commits_.send();  // librdkafka waits for the answer before it joins again.
        }
        for (const auto partition : change_->partitions) holdings.revoke(partition);
    }
    // A paused worker, or a handle that once received, would otherwise keep partitions from those who want them.
    if (!change_->assign && idle && !std::exchange(aside_, true)) rd_kafka_unsubscribe(client_.get());
    acknowledge(*change_, places);
    change_.reset();
}

Places Session::recorded(const Partitions& partitions) {
    if (!has_commits_) return reader_.remembered;
    if (partitions.empty()) return {};
    const auto& group = group_of(reader_.address);
    if (!in_group_) {
        auto places = reader_.remembered;
        places.merge(reader_.admin.places(group, topics_, partitions, reader_.patience()));
        return places;
    }
    const auto list = topics_.list(partitions);
    const auto code = outcome(rd_kafka_committed(client_.get(), list.get(), request_ms), list.get());
    if (code != ok) throw error_from(code).with_context("cannot read the offsets of group " + quote(group));
    return places_in(topics_, list.get());
}

Places Session::first_places() {
    if (reader_.has_started || (has_commits_ && !reader_.address.from_newest)) return {};
    const auto all = reader_.admin.ensure(reader_.address, driver::Declare::no, reader_.patience());
    const auto is_new = [&] { return std::ranges::all_of(partitions_of(recorded(all)), Topics::is_retry); };
    if (!is_new()) return {};
    Places places;
    for (const auto& [partition, end] : reader_.admin.offsets(topics_, all, Admin::Edge::end, reader_.patience()))
        places[partition] = {end};
    // If there is still no commit, these ends date from before any member started, so they skip nothing that is due.
    return is_new() ? places : Places{};
}

Places Session::locate(const Partitions& partitions, const Places& known) {
    using Edge = Admin::Edge;
    auto& admin = reader_.admin;
    const auto led = admin.with_leaders(topics_, partitions, reader_.patience());
    const auto oldest = admin.offsets(topics_, led, Edge::oldest, reader_.patience());
    auto ends = admin.offsets(topics_, led, Edge::end, reader_.patience());
    // Another client may have committed past an open transaction. Asking takes one more instance, so it is not routine.
    const bool past_end = std::ranges::any_of(
        ends, [&](const auto& end) { return known.contains(end.first) && known.at(end.first).offset > end.second; });
    if (past_end) ends = admin.offsets(topics_, led, Edge::high_watermark, reader_.patience());

    Places places;
    for (const auto partition : partitions) {
        const auto found = known.find(partition);
        auto& place = places[partition] = found != known.end() ? found->second : Place{};
        // Without a leader it goes unchecked. If it is wrong, the first fetch ends the session, and the next one
        // checks.
        if (oldest.contains(partition) && (place.offset < oldest.at(partition) || place.offset > ends.at(partition)))
            place = {oldest.at(partition)};
        // A group with no commit at all would be taken for a new one, and start at the end.
        commits_.start(partition, found != known.end()          ? found->second
                                  : reader_.address.from_newest ? Place{-1}
                                                                : place);
    }
    return places;
}

void Session::acknowledge(const Change& change, const Places& places) {
    const auto list = topics_.list(change.assign ? partitions_of(places) : change.partitions);
    if (change.assign) {
        for (auto& entry : entries(list.get())) entry.offset = places.at(topics_.partition_of(entry)).offset;
    }
    auto code = ok;
    const char* protocol = in_group_ ? rd_kafka_rebalance_protocol(client_.get()) : nullptr;
    if (in_group_ && (protocol == nullptr || protocol != std::string_view{"COOPERATIVE"})) {
        code = rd_kafka_assign(client_.get(), change.assign ? list.get() : nullptr);
    } else {
        const auto call = change.assign ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign;
        code = rd_kafka_error_code(Fault{call(client_.get(), list.get())}.get());
    }
    if (code != ok && !leaving_)
        throw Error{ErrorCode::unavailable, error_from(code).with_context("a rebalance failed").what()};
}

// A group hears of new partitions in a rebalance, but only for the topics that it has subscribed to.
void Session::survey(Instant now) {
    if (now < next_survey_) return;
    next_survey_ = now + (in_group_ ? between_retry_surveys : between_surveys);
    try {
        auto partitions = reader_.admin.sources(reader_.address, driver::Declare::no, reader_.patience());
        if (!in_group_) {
            std::erase_if(partitions, [this](auto partition) { return reader_.holdings.find(partition) != nullptr; });
            if (!partitions.empty()) change_ = {true, std::move(partitions)};
        } else if (std::ranges::any_of(partitions, Topics::is_retry)) {
            reads_retries_ = true;
            next_survey_ = never;
            if (!aside_) subscribe();
        }
    } catch (const Error& error) {
        if (!error.retryable()) throw;
    }
}

Instant Session::answer_probe(Instant now) {
    auto& holdings = reader_.holdings;
    const auto ticket = reader_.orders.probe;
    if (ticket <= reader_.probe_answered) return never;
    if (!probe_ || probe_->ticket != ticket) {
        try {
            probe_ = {
                ticket,
                reader_.admin.offsets(topics_, partitions_of(holdings.places()), Admin::Edge::end, reader_.patience()),
                now + fetch_time};
        } catch (const Error& error) {
            if (!error.retryable()) throw;
            return never;
        }
        if (in_group_) commits_.hurry();
        return now;
    }
    if (!commits_.is_caught_up()) return never;
    const bool behind = std::ranges::any_of(
        probe_->ends, [&](const auto& end) { return holdings.find(end.first)->mark.next() < end.second; });
    if (behind && !holdings.has_waiting() && holdings.has_room(reader_.orders.window) && now < probe_->limit)
        return probe_->limit;
    reader_.probe_answered = ticket;
    using driver::Backlog;
    reader_.mailbox.probed(ticket, aside_                             ? Backlog::unknown
                                   : behind || holdings.has_waiting() ? Backlog::some
                                                                      : Backlog::none);
    return never;
}

bool Session::commit_last() {
    if (!in_group_) return true;
    read_orders();
    const auto limit = std::max(reader_.orders.close.value_or(Deadline{}), deadline_in(least_commit_time));
    commits_.hurry();
    for (auto now = steady_clock::now(); now < limit; now = steady_clock::now()) {
        try {
            poll();
        } catch (const Error&) {  // Reading is over anyway.
        }
        try {
            // Then the broker will refuse it, however often we try.
            const bool lost = rd_kafka_assignment_lost(client_.get()) != 0 || client_.trouble().fatal;
            const auto next = commits_.step(now);
            if (commits_.is_caught_up() || lost) return commits_.is_caught_up();
            reader_.mailbox.bell.wait_until(std::min({next, limit, now + longest_sleep}));
        } catch (const Error&) {
            return false;
        }
    }
    return false;
}

void Session::leave() {
    leaving_ = true;
    if (!in_group_) return;
    if (change_) acknowledge(*change_, {});
    change_.reset();
    const EventQueue last_events{rd_kafka_queue_new(client_.get())};
    left_ = !Fault{rd_kafka_consumer_close_queue(client_.get(), last_events.get())};
    for (const auto limit = deadline_in(leaving_time);
         left_ && rd_kafka_consumer_closed(client_.get()) == 0 && steady_clock::now() < limit;) {
        rd_kafka_queue_poll_callback(last_events.get(), 10);
    }
}

}  // namespace millrace::kafka
