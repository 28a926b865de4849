#pragma once

// How a message's fields lie in a Kafka record.

#include <millrace/driver.hpp>

#include <map>

#include "core/arena.hpp"
#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

/// Copies `message` into `arena`. One without an id of its own gets `id_prefix` and its offset.
/// Throws `corrupt` if its headers cannot be read.
void read_record(const rd_kafka_message_t& message, std::string_view id_prefix, Arena& arena,
                 std::vector<driver::Header>& scratch, driver::Record& record);

/// Gives records to a producer instance. Most have no header but their content type, and librdkafka takes three
/// allocations for that, so those lists are used again. One thread.
class RecordWriter {
public:
    /// Unused lists of one content type. There are no more than were once in flight together.
    using Spares = std::vector<HeaderList>;

    /// Null unless the record's headers can be used again. It lasts as long as the writer.
    Spares* spares_for(const driver::Record& record);

    /// Queues `record`, whose body must stay in place until its delivery report comes with `opaque`.
    static Code write(rd_kafka_t* producer, rd_kafka_topic_t* topic, const driver::Record& record, Spares* spares,
                      Timestamp now, void* opaque);

    /// For the delivery report of a record that was written with `spares`.
    static void reclaim(const rd_kafka_message_t& report, Spares* spares);

private:
    std::map<std::string, Spares, std::less<>> spares_;
};

}  // namespace millrace::kafka
