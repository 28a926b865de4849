#pragma once

#include <millrace/driver.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>

#include "drivers/kafka/client.hpp"
#include "drivers/kafka/topics.hpp"
#include "drivers/kafka/watermark.hpp"

namespace millrace::kafka {

/// How long a blocking call may go on.
struct Patience {
    Deadline deadline;
    std::stop_token stop{};
};

/// By partition.
using Offsets = std::map<std::int32_t, std::int64_t>;

/// Asks the cluster about topics and groups, and creates topics. Its instance is not the publishing one, which needs a
/// right to write. Any thread may call it; calls block, and throw Error.
class Admin {
public:
    /// `end` is as far as we can read, which is short of the high watermark while a transaction is open.
    enum class Edge : std::uint8_t { oldest, end, high_watermark };

    explicit Admin(const Settings& settings) : settings_(settings) {}

    /// The partitions of the address's topic, which is made if it is missing and may be.
    Partitions ensure(const driver::Address& address, driver::Declare declare, const Patience& patience);

    /// The same, and those of a group's retry topic. A group does without one that it may not make or see.
    Partitions sources(const driver::Address& address, driver::Declare declare, const Patience& patience);

    /// Makes sure of the topic that takes what is sent to the address, and returns its `size_limit`.
    std::size_t ensure_target(const driver::Address& address, driver::Declare declare, const Patience& patience);

    /// Those of `partitions` that have a leader, and so can be asked for their offsets.
    Partitions with_leaders(const Topics& topics, Partitions partitions, const Patience& patience);

    /// The max.message.bytes of one of the address's topics.
    std::size_t size_limit(const driver::Address& address, const std::string& topic, const Patience& patience);

    /// The same without asking: empty unless `size_limit` has answered, and so the topic was there.
    std::optional<std::size_t> known_size_limit(const std::string& topic);

    Offsets offsets(const Topics& topics, const Partitions& partitions, Edge edge, const Patience& patience);

    /// Leaves out the partitions where the group has committed nothing.
    Places places(const std::string& group, const Topics& topics, const Partitions& partitions,
                  const Patience& patience);

    /// Commits for a group that has no members. Its place in its retry topic stays.
    void seek(const driver::Address& address, Timestamp time, const Patience& patience);

    /// Deletes the records that the address's group has finished with, if it may.
    void erase_finished(const driver::Address& address, const Patience& patience) noexcept;

private:
    using Attempt = std::function<Code(rd_kafka_t* instance, int timeout_ms)>;

    /// librdkafka fixes it for each instance.
    enum class Isolation : std::uint8_t { committed, uncommitted };

    struct Layout {
        Partitions all, leaderless;
    };

    /// How to make a topic.
    struct Shape {
        std::string name;
        int partitions = -1;
        bool for_copies = false;  ///< Any record of another topic must fit, and none may be compacted away.
        bool for_ever = false;
    };

    /// Repeats `attempt` until it succeeds, or fails in a way that will last. Returns that failure, or none.
    std::optional<Error> persist(const Patience& patience, const Attempt& attempt,
                                 Isolation isolation = Isolation::committed);

    std::shared_ptr<Client> client(Isolation isolation);
    void check_first_contact(const std::shared_ptr<Client>& client);
    std::optional<Layout> describe(const std::string& topic, const Patience& patience);
    Partitions ensure(const Shape& shape, driver::Declare declare, const Patience& patience);
    Partitions ensure_retry(const driver::Address& address, const Partitions& main, driver::Declare declare,
                            const Patience& patience);
    void create(const Shape& shape, const Patience& patience);

    /// Leaves out the partitions that have no record from `time` on.
    Offsets offsets_at(const Topics& topics, const Partitions& partitions, std::int64_t time, const Patience& patience,
                       Isolation isolation);

    const Settings& settings_;

    std::mutex mutex_;  // Guards all below.
    std::map<Isolation, std::shared_ptr<Client>> clients_;
    bool reached_ = false;
    std::map<std::string, std::size_t> size_limits_;
    std::size_t largest_source_ = 0;  // Of the limits of the topics that may have dead letters.
};

/// The queue's next event. Null if patience ends first.
Event await(rd_kafka_queue_t* queue, const Patience& patience);

/// Makes one request of the admin API, which `send` is given the options and the queue for. Null if patience ends
/// first.
Event request(rd_kafka_t* instance, const Patience& patience,
              const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send);

inline Code code_of(const Event& answer) {
    return answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
}

/// The commits in an answer from librdkafka.
Places places_in(const Topics& topics, const rd_kafka_topic_partition_list_t* list);

}  // namespace millrace::kafka
