#include "drivers/kafka/pipe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

/// How long the instance's threads get to say which of the messages that we give up on had been sent.
constexpr auto purge_time = 100ms;

/// An idempotent instance sends nothing to a partition that has this many messages in flight. Its thread does not
/// sleep while more are waiting for that partition, but spins, so we keep them until the partition is free.
constexpr std::size_t most_in_flight = 5;

/// A run that takes longer may be stuck on one partition, and must not hold up the others.
constexpr auto longest_turn = 100ms;

/// Posting more would outlast linger.ms, and split the batch.
constexpr std::size_t run_letters = 2048;

/// A key goes where Java would send it. Without keys, each run goes to the next partition.
std::int32_t choose_partition(const rd_kafka_topic_t* topic, const void* key, std::size_t size, std::int32_t count,
                              void* /*unused*/, void* letter) {
    auto& parcel = *static_cast<Parcel::Letter*>(letter)->parcel;
    parcel.origin->partitions.store(count, std::memory_order_relaxed);
    if (key != nullptr) return rd_kafka_msg_partitioner_murmur2(topic, key, size, count, nullptr, nullptr);
    auto partition = parcel.partition.load(std::memory_order_relaxed);
    if (partition >= 0 && partition < count) return partition;
    // Until the instance has met its leaders none is available, and the search comes round to the run's own.
    for (std::int32_t step = 0; step <= count; ++step) {
        partition = static_cast<std::int32_t>((parcel.run + step) % count);
        if (rd_kafka_topic_partition_available(topic, partition) != 0) break;
    }
    parcel.partition.store(partition, std::memory_order_relaxed);
    return partition;
}

using Report = void (*)(rd_kafka_t*, const rd_kafka_message_t*, void*);

Conf conf_of(const Settings& settings, std::size_t batch_bytes, Report report) {
    Properties own{{"batch.size", std::to_string(batch_bytes)}};
    const bool partitions = !settings.is_given("partitioner") && !settings.is_given("sticky.partitioning.linger.ms");
    if (partitions) own.emplace("sticky.partitioning.linger.ms", "0");
    auto conf = settings.conf(Role::producer, own);
    if (partitions)
        rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(conf.get()), choose_partition);
    rd_kafka_conf_set_dr_msg_cb(conf.get(), report);
    return conf;
}

}  // namespace

void Parcel::answer(Letter& letter, const Error* error) {
    if (std::exchange(letter.answered, true)) return;
    --unanswered;
    origin->receipts.push_back({letter.ticket, error == nullptr ? nullptr : &origin->errors.emplace_back(*error)});
}

void Parcel::expire(Instant now, const Error& error) {
    earliest = never;
    for (auto& letter : letters) {
        if (std::min(letter.deadline, origin->cutoff) <= now) answer(letter, &error);
        if (!letter.answered) earliest = std::min(earliest, letter.deadline);
    }
}

Pipe::Pipe(const Settings& settings, std::size_t batch_bytes, Bell& bell)
    : batch_bytes_(batch_bytes),
      client_(settings, Role::producer,
              conf_of(settings, batch_bytes,
                      [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
                          Client::owner<Pipe>(client).report(*message);
                      }),
              this),
      reports_(rd_kafka_queue_get_main(client_.get())) {
    bell.watch(reports_.get());
}

Instant Pipe::post(std::list<Parcel>& parcels, Instant now) {
    take_reports();
    if (client_.trouble().fatal) return now;  // They wait for the instance that replaces this one.
    while (!parcels.empty()) {
        if (const auto until = busy_until(*parcels.front().origin); now < until) return until;
        post_run(parcels, now);
    }
    return never;
}

Instant Pipe::busy_until(const Origin& origin) const {
    std::size_t runs = 0, letters = 0;
    const Parcel *oldest = nullptr, *last = nullptr;
    for (const auto& parcel : parcels_) {
        if (parcel.origin.get() != &origin) continue;
        if (oldest == nullptr) oldest = &parcel;
        if (last == nullptr || last->run != parcel.run) ++runs;
        letters += parcel.unreported;
        last = &parcel;
    }
    const std::size_t partitions = origin.partitions;
    const bool busy = oldest != nullptr && partitions > 0 && runs >= partitions && letters >= most_in_flight;
    return busy ? oldest->posted + longest_turn : Instant{};
}

void Pipe::post_run(std::list<Parcel>& parcels, Instant now) {
    auto& origin = *parcels.front().origin;
    auto& topic = topics_[origin.topic];
    if (!topic) topic.reset(rd_kafka_topic_new(client_.get(), origin.topic.c_str(), nullptr));
    const auto time = Clock{}.wall();
    const auto run = ++origin.runs;
    for (std::size_t bytes = 0, letters = 0; !parcels.empty();
         parcels_.splice(parcels_.end(), parcels, parcels.begin())) {
        auto& parcel = parcels.front();
        bytes += parcel.bytes;
        if (letters > 0 && (bytes > batch_bytes_ || letters >= run_letters)) return;
        letters += parcel.letters.size();
        parcel.run = run;
        parcel.posted = now;
        for (auto& letter : parcel.letters) {
            if (letter.answered) continue;
            letter.spares = writer_.spares_for(letter.record);
            const auto code =
                topic ? RecordWriter::write(client_.get(), topic.get(), letter.record, letter.spares, time, &letter)
                      : rd_kafka_last_error();
            if (code == ok) {
                ++parcel.unreported;
            } else {
                fail(letter, code, false);
            }
        }
    }
}

void Pipe::take_reports() {
    rd_kafka_poll(client_.get(), 0);
    if (parcels_.remove_if([](const Parcel& parcel) { return parcel.unreported == 0; }) > 0) client_.recovered();
}

void Pipe::report(const rd_kafka_message_t& message) {
    auto& letter = *static_cast<Parcel::Letter*>(message._private);
    --letter.parcel->unreported;
    RecordWriter::reclaim(message, letter.spares);
    if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        letter.parcel->answer(letter, nullptr);
        return;
    }
    fail(letter, message.err,
         message.err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT ||
             rd_kafka_message_status(&message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED);
}

void Pipe::fail(Parcel::Letter& letter, Code code, bool may_arrive) {
    if (letter.answered) return;
    auto& origin = *letter.parcel->origin;
    auto error = error_from(code);
    if (error.code() == ErrorCode::not_found) {
        error = {ErrorCode::unroutable, fmt::format("topic {} does not exist", quote(origin.topic))};
        // The instance would go on believing so for a while after the topic was made again.
        origin.topic_vanished = stale_ = true;
    } else if (error.code() == ErrorCode::too_large) {
        error = {ErrorCode::too_large,
                 "with its key and headers, the message is past the topic's max.message.bytes or the client's "
                 "message.max.bytes"};
    } else if (error.retryable()) {
        error = shutting_.value_or(client_.trouble().fatal.value_or(error));
    }
    if (may_arrive) error = error.with_unknown_outcome();
    letter.parcel->answer(letter, &error);
}

Error Pipe::lateness() const {
    return outage(client_.trouble()).value_or(Error{ErrorCode::timeout, "the broker did not confirm it in time"});
}

Instant Pipe::serve(Instant now) {
    take_reports();
    const auto trouble = client_.trouble();

    const bool wanted = std::ranges::any_of(parcels_, [&](const Parcel& parcel) {
        return parcel.unanswered > 0 && std::min(parcel.latest, parcel.origin->cutoff) > now;
    });
    if (trouble.fatal || (!wanted && (stale_ || !parcels_.empty()))) {
        shut(trouble.fatal.value_or(lateness()));
        return never;
    }

    // librdkafka cannot take back some messages and keep others, so these may yet go.
    auto next = never;
    for (auto& parcel : parcels_) {
        if (parcel.expiry() <= now) parcel.expire(now, lateness().with_unknown_outcome());
        next = std::min(next, parcel.expiry());
    }
    return next;
}

// A purge leaves the instance unsure of its sequence numbers, so that the broker could take a later message for a
// repeat and drop it. Hence it is never used again.
void Pipe::shut(const Error& why) {
    shutting_ = why;
    spent_ = true;
    Bell::unwatch(reports_.get());
    rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    const auto limit = deadline_in(purge_time);
    const auto is_held = [](const Parcel& parcel) { return parcel.unreported > 0; };
    while (std::ranges::any_of(parcels_, is_held) && std::chrono::steady_clock::now() < limit)
        rd_kafka_poll(client_.get(), 5);
    for (auto& parcel : parcels_) parcel.expire(never, why.with_unknown_outcome());
}

}  // namespace millrace::kafka
