#include <librdkafka/rdkafka.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <utility>

#include "client.hpp"
#include "rig.hpp"

namespace bench {
namespace {

constexpr int patience_ms = 10'000;

void check_kafka(bool succeeded) {
    if (!succeeded) throw std::runtime_error{"the bare Kafka client failed"};
}

auto open_instance(rd_kafka_type_t type, std::vector<std::pair<const char*, std::string>> settings) {
    const auto host = millrace::Url::parse(url()).hosts.at(0);
    settings.emplace_back("bootstrap.servers", host.name + ':' + std::to_string(host.port.value_or(9092)));
    std::array<char, 256> why{};
    auto* conf = rd_kafka_conf_new();
    for (const auto& [name, value] : settings) {
        check_kafka(rd_kafka_conf_set(conf, name, value.c_str(), why.data(), why.size()) == RD_KAFKA_CONF_OK);
    }
    std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)> instance{rd_kafka_new(type, conf, why.data(), why.size()),
                                                                      rd_kafka_destroy};
    check_kafka(instance != nullptr);
    return instance;
}

void publish_to_kafka(const std::string& name, const std::function<std::string()>& next) {
    // It lingers as long as Millrace does, and not for librdkafka's 5 ms.
    const auto producer = open_instance(RD_KAFKA_PRODUCER, {{"enable.idempotence", "true"}, {"linger.ms", "1"}});
    const std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)> topic{
        rd_kafka_topic_new(producer.get(), name.c_str(), nullptr), rd_kafka_topic_destroy};
    for (auto body = next(); !body.empty(); body = next()) {
        check_kafka(rd_kafka_produce(topic.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, body.data(), body.size(),
                                     nullptr, 0, nullptr) == 0);
    }
    check_kafka(rd_kafka_flush(producer.get(), patience_ms) == RD_KAFKA_RESP_ERR_NO_ERROR);
}

void consume_from_kafka(const std::string& name, const std::function<bool(std::string_view)>& handle) {
    const auto consumer = open_instance(RD_KAFKA_CONSUMER, {{"group.id", name}, {"auto.offset.reset", "earliest"}});
    rd_kafka_poll_set_consumer(consumer.get());
    auto* topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, name.c_str(), RD_KAFKA_PARTITION_UA);
    check_kafka(rd_kafka_subscribe(consumer.get(), topics) == RD_KAFKA_RESP_ERR_NO_ERROR);
    rd_kafka_topic_partition_list_destroy(topics);
    for (bool more = true; more;) {
        const std::unique_ptr<rd_kafka_message_t, decltype(&rd_kafka_message_destroy)> record{
            rd_kafka_consumer_poll(consumer.get(), patience_ms), rd_kafka_message_destroy};
        check_kafka(record && record->err == RD_KAFKA_RESP_ERR_NO_ERROR);
        more = handle({static_cast<const char*>(record->payload), record->len});
    }
    rd_kafka_consumer_close(consumer.get());
}

}  // namespace

Client bare_kafka() { return {publish_to_kafka, consume_from_kafka}; }

}  // namespace bench
