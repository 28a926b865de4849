#pragma once

// How a message's fields lie in a Kafka record.

#include <millrace/driver.hpp>

#include "core/arena.hpp"
#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

/// Copies `message` into `arena`. One without an id of its own gets `id_prefix` and its offset.
/// Throws `corrupt` if its headers cannot be read.
void read_record(const rd_kafka_message_t& message, std::string_view id_prefix, Arena& arena,
                 std::vector<driver::Header>& scratch, driver::Record& record);

/// Queues `record`, whose body must stay in place until its delivery report comes with `opaque`.
Code write_record(rd_kafka_t* producer, rd_kafka_topic_t* topic, const driver::Record& record, Timestamp now,
                  void* opaque);

}  // namespace millrace::kafka
