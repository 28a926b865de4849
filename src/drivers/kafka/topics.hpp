#pragma once

#include <millrace/driver.hpp>

#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

inline constexpr std::size_t longest_name = 249;

bool can_name_topic(std::string_view name);

/// The consumer group that reads an address.
inline const std::string& group_of(const driver::Address& address) {
    return address.group.empty() ? address.name : address.group;
}

/// Where what is sent to an address goes. Every group reads the whole of a topic, so each has a retry topic besides.
inline std::string target_of(const driver::Address& address) {
    return address.kind == driver::Address::Kind::group ? address.queue_name() + ".retry" : address.name;
}

/// The topics that the readers of an address read. So that one number names a partition of either, the retry topic's
/// are negative: its partition 0 is -1.
struct Topics {
    explicit Topics(const driver::Address& address);

    static bool is_retry(std::int32_t partition) { return partition < 0; }

    /// Turns Kafka's number for a partition of the retry topic into ours, and ours into Kafka's.
    static std::int32_t flip(std::int32_t partition) { return ~partition; }

    const std::string& topic_of(std::int32_t partition) const { return is_retry(partition) ? retry : main; }
    static std::int32_t index_of(std::int32_t partition) { return is_retry(partition) ? flip(partition) : partition; }
    std::int32_t partition_of(const char* topic, std::int32_t index) const {
        return retry.empty() || topic == main ? index : flip(index);
    }
    std::int32_t partition_of(const rd_kafka_topic_partition_t& entry) const {
        return partition_of(entry.topic, entry.partition);
    }

    rd_kafka_topic_partition_t& add(const PartitionList& list, std::int32_t partition) const;
    PartitionList list(const Partitions& partitions) const;
    Partitions partitions_in(const rd_kafka_topic_partition_list_t* list) const;

    std::string main;
    std::string retry;  ///< Empty where there can be none. Otherwise it still may not exist.
};

}  // namespace millrace::kafka
