#include "drivers/kafka/pipe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "drivers/kafka/record.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

/// How long the instance's threads get to say which of the messages that we give up on had been sent.
constexpr auto purge_time = 100ms;

using Report = void (*)(rd_kafka_t*, const rd_kafka_message_t*, void*);

Conf conf_of(const Settings& settings, std::size_t batch_bytes, Report report) {
    auto conf = settings.conf(Role::producer, {{"batch.size", std::to_string(batch_bytes)}});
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
    : client_(settings, Role::producer,
              conf_of(settings, batch_bytes,
                      [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
                          Client::owner<Pipe>(client).report(*message);
                      }),
              this),
      reports_(rd_kafka_queue_get_main(client_.get())) {
    bell.watch(reports_.get());
}

void Pipe::post(std::list<Parcel>& parcels) {
    const auto now = Clock{}.wall();
    for (auto& parcel : parcels) {
        auto& topic = topics_[parcel.origin->topic];
        if (!topic) topic.reset(rd_kafka_topic_new(client_.get(), parcel.origin->topic.c_str(), nullptr));
        for (auto& letter : parcel.letters) {
            if (letter.answered) continue;
            const auto code =
                topic ? write_record(client_.get(), topic.get(), letter.record, now, &letter) : rd_kafka_last_error();
            if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
                ++parcel.unreported;
            } else {
                fail(letter, code, false);
            }
        }
    }
    parcels_.splice(parcels_.end(), parcels);
}

void Pipe::report(const rd_kafka_message_t& message) {
    auto& letter = *static_cast<Parcel::Letter*>(message._private);
    --letter.parcel->unreported;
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
    rd_kafka_poll(client_.get(), 0);
    const auto done = parcels_.remove_if([](const Parcel& parcel) { return parcel.unreported == 0; });
    const auto trouble = client_.trouble();
    if (done > 0) client_.recovered();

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
