#pragma once

#include <map>

#include "conformance/fixture.hpp"
#include "drivers/kafka/library.hpp"
#include "recorder.hpp"
#include "support/errors.hpp"

namespace kafka_test {

using namespace conformance;
using millrace::ErrorCode;
using support::fails_with;
using Properties = std::map<std::string, std::string>;

inline millrace::Deadline in(millrace::Duration wait) { return std::chrono::steady_clock::now() + wait; }

/// A consumer of the bare driver.
class Member {
public:
    /// Returns once it has joined.
    Member(const std::string& url, const millrace::driver::Address& address, std::uint32_t window);

    /// All that it has been given, once there are `count` or patience has run out.
    std::vector<millrace::driver::Incoming> await(std::size_t count) const;

    /// Returns once what has been settled is committed.
    millrace::driver::Backlog probe();

    Recorder inbox;
    std::unique_ptr<millrace::driver::Driver> driver;
    std::unique_ptr<millrace::driver::Consumer> consumer;

private:
    std::uint64_t probes_ = 0;
};

/// Looks at the broker, and changes it, with librdkafka alone.
class OnKafka : public OnBroker {
protected:
    using Instance = millrace::kafka::Owned<rd_kafka_t, rd_kafka_destroy>;

    Instance plain_client(rd_kafka_type_t type, Properties properties = {}) const;

    /// Adds a record to the queue's topic, and waits until it is there.
    void append(const Instance& producer, std::int32_t partition, std::string body) const;

    /// Sends "bare" through the bare driver, without `prepare`.
    std::optional<millrace::Error> send(const millrace::driver::Address& address,
                                        millrace::driver::Declare declare) const;

    /// The queue's committed offset; negative if there is none.
    std::int64_t committed(std::int32_t partition = 0) const;
    void commit(std::int64_t offset) const;

    void create_topic(const std::string& topic, int partitions, const Properties& config) const;
    void grow_topic(int partitions) const;
    void delete_records(std::int32_t partition) const;
    void delete_topic(const std::string& topic) const;
    std::string topic_config(const std::string& topic, const std::string& key) const;
    Texts groups() const;

    /// Allows the user "guest" one operation on a "topic" or a "group", and waits until the broker knows.
    void grant(const std::string& kind, const std::string& object, const std::string& operation) const;
};

}  // namespace kafka_test
