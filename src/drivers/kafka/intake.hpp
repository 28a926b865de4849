#pragma once

#include <exception>
#include <map>

#include "core/arena.hpp"
#include "drivers/kafka/client.hpp"
#include "drivers/kafka/holdings.hpp"
#include "drivers/kafka/threads.hpp"
#include "drivers/kafka/topics.hpp"

namespace millrace::kafka {

/// Moves fetched records from librdkafka into the holdings. They have a queue of their own, apart from the group's
/// events, so a busy consumer just leaves them there: the fetching stops, the polling goes on, and nothing is paused.
class Intake {
public:
    Intake(const Settings& settings, const Client& client, const Topics& topics, Holdings& holdings, Bell& bell);

    Intake(const Intake&) = delete;
    Intake& operator=(const Intake&) = delete;

    /// The partitions should have stopped by now.
    ~Intake();

    /// Must come before the partition is assigned.
    void attach(std::int32_t partition);

    bool has_records() const { return rd_kafka_queue_length(queue_.get()) > 0; }

    /// Takes all that has been fetched. Throws Error if the reading cannot go on from here.
    void pull();

    /// Throws if an error that came among the records, or among the group's events, ends the reading.
    void check(const rd_kafka_message_t& message) const;

private:
    void take(const rd_kafka_message_t& message);
    void begin_run(const rd_kafka_message_t& first);
    void end_run();

    const Settings& settings_;
    const Client& client_;
    const Topics& topics_;
    Holdings& holdings_;
    const EventQueue queue_;
    std::map<std::int32_t, EventQueue> sources_;
    const std::size_t full_count_, full_bytes_;  // Where librdkafka stops fetching.

    // During a pull.
    std::size_t expected_ = 0, taken_ = 0, taken_bytes_ = 0;
    std::exception_ptr failure_;
    const rd_kafka_topic_t* topic_ = nullptr;  // With `index_`, where the last record came from.
    std::int32_t index_ = 0, number_ = 0;
    Holdings::Partition* partition_ = nullptr;  // That of `number_`.
    std::string id_prefix_;
    std::shared_ptr<BatchStorage> run_;
    std::size_t run_end_ = 0;  // In `taken_bytes_`.
    std::vector<driver::Header> headers_;
};

}  // namespace millrace::kafka
