#pragma once

#include <optional>

#include "core/clock.hpp"
#include "drivers/kafka/admin.hpp"
#include "drivers/kafka/holdings.hpp"

namespace millrace::kafka {

/// Keeps a group's commits up with the watermarks of the partitions that it holds. Nothing is stored in librdkafka, so
/// a partition that has been revoked leaves no offset behind to be committed later. One thread.
class Commits {
public:
    /// The answers come as `queue` is served.
    Commits(const Client& client, rd_kafka_queue_t* queue, const Topics& topics, Duration interval,
            const Holdings& holdings)
        : client_(client), queue_(queue), topics_(topics), interval_(interval), holdings_(holdings) {}

    /// A partition has been assigned, and needs no commit while it stays at `place`.
    void start(std::int32_t partition, Place place) { confirmed_[partition] = std::move(place); }

    /// Commits a new group's first places in one request, held or not, and waits for the answer. Throws if it fails.
    void begin(const Places& places, const Patience& patience);

    /// Commits if one is due, and returns when one next may be. Throws if commits can never succeed.
    Instant step(Instant now);

    /// Commits what has changed, due or not. False if nothing has.
    bool send();

    /// Makes `is_caught_up` false until everything that is finished by now has been committed.
    void hurry();
    bool is_caught_up() const { return !hurried_ && open_ == 0; }

private:
    void answered(Code code, const rd_kafka_topic_partition_list_t* list);

    const Client& client_;
    rd_kafka_queue_t* const queue_;
    const Topics& topics_;
    const Duration interval_;
    const Holdings& holdings_;

    Places confirmed_;
    Instant due_{};
    int open_ = 0;
    bool hurried_ = false;
    bool sent_since_hurry_ = false;
    bool notes_fit_ = true;
    std::optional<Error> refusal_;
};

}  // namespace millrace::kafka
