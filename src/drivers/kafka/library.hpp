#pragma once

// librdkafka, with owners for its objects. Each must be gone before the instance that made it is destroyed.

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace millrace::kafka {

template <auto destroy>
struct Destroyer {
    void operator()(auto* object) const { destroy(object); }
};

template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroyer<destroy>>;

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using EventQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Fault = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using HeaderList = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using TopicHandle = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

using Code = rd_kafka_resp_err_t;
inline constexpr Code ok = RD_KAFKA_RESP_ERR_NO_ERROR;
using Partitions = std::vector<std::int32_t>;

/// Of the library that is loaded, which may be newer than its header.
inline bool library_is_at_least(int major, int minor, int patch = 0) {
    return rd_kafka_version() >= major * 0x1000000 + minor * 0x10000 + patch * 0x100;
}

inline PartitionList list_of(const std::string& topic, const Partitions& partitions) {
    PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size()))};
    for (const auto partition : partitions) rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
    return list;
}

inline std::span<rd_kafka_topic_partition_t> entries(const rd_kafka_topic_partition_list_t* list) {
    if (list == nullptr) return {};
    return {list->elems, static_cast<std::size_t>(list->cnt)};
}

/// The outcome of a request about several partitions: its own, or else that of the first one that failed.
inline Code outcome(Code request, const rd_kafka_topic_partition_list_t* list) {
    for (const auto& entry : entries(list)) {
        if (request == RD_KAFKA_RESP_ERR_NO_ERROR) request = entry.err;
    }
    return request;
}

}  // namespace millrace::kafka
