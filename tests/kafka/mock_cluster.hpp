#pragma once

#include <gmock/gmock.h>

#include <string>

#include "drivers/kafka/library.hpp"

// It needs librdkafka's main header first.
#include <librdkafka/rdkafka_mock.h>

namespace kafka_test {

/// librdkafka's stand-in for a broker, with one topic. Unlike a real node on its own, it can lose one partition.
class MockCluster {
public:
    MockCluster(std::string topic, int partitions) : topic_(std::move(topic)) {
        EXPECT_EQ(rd_kafka_mock_topic_create(cluster_.get(), topic_.c_str(), partitions, 1), 0);
    }

    std::string servers() const { return rd_kafka_mock_cluster_bootstraps(cluster_.get()); }

    /// The broker is 1, and -1 is none.
    void set_leader(std::int32_t partition, std::int32_t broker) const {
        EXPECT_EQ(rd_kafka_mock_partition_set_leader(cluster_.get(), topic_.c_str(), partition, broker), 0);
    }

private:
    std::string topic_;
    millrace::kafka::Owned<rd_kafka_t, rd_kafka_destroy> host_{rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0)};
    millrace::kafka::Owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster_{
        rd_kafka_mock_cluster_new(host_.get(), 1)};
};

}  // namespace kafka_test
