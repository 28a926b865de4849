#include "drivers/kafka/topics.hpp"

#include <algorithm>

namespace millrace::kafka {

bool can_name_topic(std::string_view name) {
    const auto allowed = [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') || letter == '.' || letter == '_' || letter == '-';
    };
    return !name.empty() && name.size() <= longest_name && name != "." && name != ".." &&
           std::ranges::all_of(name, allowed);
}

Topics::Topics(const driver::Address& address) : main(address.name) {
    if (address.kind == driver::Address::Kind::group && !address.ephemeral && can_name_topic(target_of(address)))
        retry = target_of(address);
}

rd_kafka_topic_partition_t& Topics::add(const PartitionList& list, std::int32_t partition) const {
    return *rd_kafka_topic_partition_list_add(list.get(), topic_of(partition).c_str(), index_of(partition));
}

PartitionList Topics::list(const Partitions& partitions) const {
    auto all = list_of(main, {});
    for (const auto partition : partitions) add(all, partition);
    return all;
}

Partitions Topics::partitions_in(const rd_kafka_topic_partition_list_t* list) const {
    Partitions partitions;
    for (const auto& entry : entries(list)) partitions.push_back(partition_of(entry));
    return partitions;
}

}  // namespace millrace::kafka
