#include "fixture.hpp"

#include <array>

namespace kafka_test {
namespace {

using namespace millrace::kafka;

constexpr int patience_ms = 30'000;

template <class Send>
Event ask(rd_kafka_t* client, Send send) {
    const EventQueue queue{rd_kafka_queue_new(client)};
    send(queue.get());
    Event answer{rd_kafka_queue_poll(queue.get(), patience_ms)};
    if (!answer || rd_kafka_event_error(answer.get()) != 0) throw std::runtime_error{"an admin request failed"};
    return answer;
}

}  // namespace

Member::Member(const std::string& url, const millrace::driver::Address& address, std::uint32_t window)
    : driver(millrace::driver::open(millrace::Url::parse(url))),
      consumer(driver->consume(address, millrace::driver::Declare::yes, inbox)) {
    consumer->window({window, 1U << 24U});
    EXPECT_TRUE(eventually([this] { return inbox.told().up; }));
}

std::vector<millrace::driver::Incoming> Member::await(std::size_t count) const {
    EXPECT_TRUE(eventually([&] { return inbox.told().items.size() >= count; }));
    return inbox.told().items;
}

millrace::driver::Backlog Member::probe() {
    consumer->probe(++probes_);
    EXPECT_TRUE(eventually([this] { return inbox.told().probe == probes_; }));
    return inbox.told().backlog;
}

OnKafka::Instance OnKafka::plain_client(rd_kafka_type_t type, Properties properties) const {
    properties.emplace("bootstrap.servers", url.substr(url.find("//") + 2));
    std::array<char, 256> why{};
    auto* conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, nullptr);
    for (const auto& [key, value] : properties)
        rd_kafka_conf_set(conf, key.c_str(), value.c_str(), why.data(), why.size());
    Instance client{rd_kafka_new(type, conf, why.data(), why.size())};
    if (!client) throw std::runtime_error{why.data()};
    return client;
}

void OnKafka::append(const Instance& producer, std::int32_t partition, std::string body) const {
    const TopicHandle topic{rd_kafka_topic_new(producer.get(), name.c_str(), nullptr)};
    EXPECT_EQ(
        rd_kafka_produce(topic.get(), partition, RD_KAFKA_MSG_F_COPY, body.data(), body.size(), nullptr, 0, nullptr),
        0);
    EXPECT_EQ(rd_kafka_flush(producer.get(), patience_ms), 0);
}

std::optional<millrace::Error> OnKafka::send(const millrace::driver::Address& address,
                                             millrace::driver::Declare declare) const {
    Recorder outbox;
    const auto driver = millrace::driver::open(millrace::Url::parse(url));
    const auto producer = driver->produce(address, declare, outbox);
    const millrace::driver::Outgoing message{.record = {.body = "bare"}};
    producer->send({&message, 1}, in(patience));
    producer->close(in(patience));
    return outbox.told().receipts.at(0);
}

void OnKafka::commit(std::int64_t offset) const {
    const auto client = plain_client(RD_KAFKA_CONSUMER, {{"group.id", name}});
    const auto list = list_of(name, {0});
    list->elems->offset = offset;
    EXPECT_TRUE(eventually([&] { return rd_kafka_commit(client.get(), list.get(), 0) == ok; }));
}

std::int64_t OnKafka::committed(std::int32_t partition) const {
    const auto client = plain_client(RD_KAFKA_CONSUMER, {{"group.id", name}});
    const auto list = list_of(name, {partition});
    EXPECT_EQ(rd_kafka_committed(client.get(), list.get(), patience_ms), 0);
    return list->elems->offset;
}

void OnKafka::create_topic(const std::string& topic, int partitions, const Properties& config) const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    auto* wanted = rd_kafka_NewTopic_new(topic.c_str(), partitions, 1, nullptr, 0);
    for (const auto& [key, value] : config) rd_kafka_NewTopic_set_config(wanted, key.c_str(), value.c_str());
    ask(client.get(), [&](auto* answers) { rd_kafka_CreateTopics(client.get(), &wanted, 1, nullptr, answers); });
    rd_kafka_NewTopic_destroy(wanted);
}

void OnKafka::grow_topic(int partitions) const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    auto* wanted = rd_kafka_NewPartitions_new(name.c_str(), partitions, nullptr, 0);
    ask(client.get(), [&](auto* answers) { rd_kafka_CreatePartitions(client.get(), &wanted, 1, nullptr, answers); });
    rd_kafka_NewPartitions_destroy(wanted);
    const TopicHandle topic{rd_kafka_topic_new(client.get(), name.c_str(), nullptr)};
    EXPECT_TRUE(eventually([&] {
        const rd_kafka_metadata_t* answer = nullptr;
        return rd_kafka_metadata(client.get(), 0, topic.get(), &answer, patience_ms) == ok && Metadata {
            answer
        } -> topics->partition_cnt == partitions;
    }));
}

void OnKafka::delete_records(std::int32_t partition) const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    const auto list = list_of(name, {partition});
    list->elems->offset = RD_KAFKA_OFFSET_END;
    auto* doomed = rd_kafka_DeleteRecords_new(list.get());
    ask(client.get(), [&](auto* answers) { rd_kafka_DeleteRecords(client.get(), &doomed, 1, nullptr, answers); });
    rd_kafka_DeleteRecords_destroy(doomed);
}

void OnKafka::delete_topic(const std::string& topic) const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    auto* doomed = rd_kafka_DeleteTopic_new(topic.c_str());
    ask(client.get(), [&](auto* answers) { rd_kafka_DeleteTopics(client.get(), &doomed, 1, nullptr, answers); });
    rd_kafka_DeleteTopic_destroy(doomed);
}

std::string OnKafka::topic_config(const std::string& topic, const std::string& key) const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    auto* resource = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str());
    const auto answer = ask(
        client.get(), [&](auto* answers) { rd_kafka_DescribeConfigs(client.get(), &resource, 1, nullptr, answers); });
    rd_kafka_ConfigResource_destroy(resource);
    std::size_t count = 0;
    const auto* found =
        *rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
    const auto* const* configs = rd_kafka_ConfigResource_configs(found, &count);
    for (const auto* config : std::span{configs, count}) {
        if (rd_kafka_ConfigEntry_name(config) == key) return rd_kafka_ConfigEntry_value(config);
    }
    return "";
}

Texts OnKafka::groups() const {
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    const auto answer =
        ask(client.get(), [&](auto* answers) { rd_kafka_ListConsumerGroups(client.get(), nullptr, answers); });
    std::size_t count = 0;
    const auto* const* listings =
        rd_kafka_ListConsumerGroups_result_valid(rd_kafka_event_ListConsumerGroups_result(answer.get()), &count);
    Texts names;
    for (const auto* listing : std::span{listings, count})
        names.emplace_back(rd_kafka_ConsumerGroupListing_group_id(listing));
    return names;
}

void OnKafka::grant(const std::string& kind, const std::string& object, const std::string& operation) const {
    const std::map<std::string, rd_kafka_AclOperation_t> operations{{"Read", RD_KAFKA_ACL_OPERATION_READ},
                                                                    {"Write", RD_KAFKA_ACL_OPERATION_WRITE},
                                                                    {"Describe", RD_KAFKA_ACL_OPERATION_DESCRIBE}};
    const auto client = plain_client(RD_KAFKA_PRODUCER);
    const Owned<rd_kafka_AclBinding_t, rd_kafka_AclBinding_destroy> acl{
        rd_kafka_AclBinding_new(kind == "topic" ? RD_KAFKA_RESOURCE_TOPIC : RD_KAFKA_RESOURCE_GROUP, object.c_str(),
                                RD_KAFKA_RESOURCE_PATTERN_LITERAL, "User:guest", "*", operations.at(operation),
                                RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0)};
    auto* one = acl.get();
    ask(client.get(), [&](auto* answers) { rd_kafka_CreateAcls(client.get(), &one, 1, nullptr, answers); });
    EXPECT_TRUE(eventually([&] {
        const auto answer =
            ask(client.get(), [&](auto* answers) { rd_kafka_DescribeAcls(client.get(), one, nullptr, answers); });
        std::size_t count = 0;
        rd_kafka_DescribeAcls_result_acls(answer.get(), &count);
        return count > 0;
    }));
}

}  // namespace kafka_test
