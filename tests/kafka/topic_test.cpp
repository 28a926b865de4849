// Records, topics and their limits.

#include <cstring>
#include <filesystem>

#include "fixture.hpp"

namespace kafka_test {
namespace {

using millrace::driver::Declare;
using testing::ElementsAre;

std::string shown(const void* bytes, std::size_t size) {
    return bytes == nullptr ? "null" : '[' + std::string{static_cast<const char*>(bytes), size} + ']';
}

using KafkaTopics = OnKafka;

TEST_F(KafkaTopics, NameARecordByItsPlaceUnlessItHasAnId) {
    queue.publish("anonymous");
    queue.publish("named", {.id = "order-7"});
    const auto messages = take(queue, 2);
    EXPECT_EQ(messages.at(0).id(), name + ":0:0");
    EXPECT_EQ(messages.at(1).id(), "order-7");
    EXPECT_EQ(messages.at(1).offset(), 1);
    EXPECT_TRUE(messages.at(1).timestamp());
}

TEST_F(KafkaTopics, KeepNullsAndRepeatedHeadersInADeadLetter) {
    queue.declare();
    const auto producer = plain_client(RD_KAFKA_PRODUCER);
    const auto produce = [&](const char* key, const char* value) {
        return rd_kafka_producev(producer.get(), RD_KAFKA_VTYPE_TOPIC, name.c_str(), RD_KAFKA_VTYPE_KEY, key,
                                 std::strlen(key), RD_KAFKA_VTYPE_VALUE, value, std::size_t{0}, RD_KAFKA_VTYPE_HEADER,
                                 "h", nullptr, ssize_t{0}, RD_KAFKA_VTYPE_HEADER, "h", "", ssize_t{0},
                                 RD_KAFKA_VTYPE_END);
    };
    ASSERT_EQ(produce("gone", nullptr), 0);
    ASSERT_EQ(produce("", ""), 0);
    rd_kafka_flush(producer.get(), 30'000);

    Seen seen;
    auto app = make_app();
    app.queue(name, {.retry = {.attempts = 2, .backoff = 1ms}});
    app.on(name, [&](const millrace::Message& message) {
        seen.add(std::string{message.key()} + (message.is_tombstone() ? " null" : " empty"));
        return millrace::Outcome::error("no");
    });
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre(" empty", " empty", "gone null", "gone null"));

    const auto consumer = plain_client(RD_KAFKA_CONSUMER, {{"group.id", name}, {"auto.offset.reset", "earliest"}});
    rd_kafka_assign(consumer.get(), millrace::kafka::list_of(name + ".dead", {0}).get());
    Texts copies;
    while (copies.size() < 2) {
        const millrace::kafka::Owned<rd_kafka_message_t, rd_kafka_message_destroy> copy{
            rd_kafka_consumer_poll(consumer.get(), 30'000)};
        ASSERT_TRUE(copy && copy->err == 0);
        auto text = shown(copy->key, copy->key_len) + shown(copy->payload, copy->len);
        rd_kafka_headers_t* headers = nullptr;
        ASSERT_EQ(rd_kafka_message_headers(copy.get(), &headers), 0);
        const void* value = nullptr;
        for (std::size_t i = 0, size = 0; rd_kafka_header_get(headers, i, "h", &value, &size) == 0; ++i)
            text += shown(value, size);
        copies.push_back(text);
    }
    EXPECT_THAT(sorted(copies), ElementsAre("[][]null[]", "[gone]nullnull[]"));
}

TEST_F(KafkaTopics, MustHaveNamesThatKafkaAllows) {
    for (const auto& bad : Texts{"a b", "^a.*", "..", "é", std::string(250, 'x')}) {
        EXPECT_THAT([&] { broker.queue(bad).publish("x"); }, fails_with(ErrorCode::invalid_argument, "Kafka topic"));
    }
}

TEST_F(KafkaTopics, AreMadeByAProducerOnlyIfItMay) {
    EXPECT_EQ(send({.name = name}, Declare::no).value().code(), ErrorCode::unroutable);
    EXPECT_THAT([&] { queue.stats(); }, fails_with(ErrorCode::not_found, "does not exist"));
    EXPECT_FALSE(send({.name = name}, Declare::yes));
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("bare"));
}

TEST_F(KafkaTopics, ThatCannotBeMadeSayWhy) {
    EXPECT_THAT([&] { millrace::connect(url_with("replicas=3")).queue(name).declare(); },
                fails_with(ErrorCode::invalid_argument, "replication factor"));
}

TEST_F(KafkaTopics, ForDeadLettersKeepThemForEverAndFitTheLargestMessage) {
    create_topic(name, 1, {{"max.message.bytes", "3000000"}});
    const std::string largest(capabilities().max_bytes, 'x');
    EXPECT_GT(largest.size(), 2'990'000U);
    queue.publish(largest);
    receive(queue, 1).at(0).reject(std::string(5000, '!'));
    EXPECT_TRUE(take(dead_letters, 1).at(0).body() == largest);
    EXPECT_EQ(topic_config(name + ".dead", "retention.ms"), "-1");
}

TEST_F(KafkaTopics, ForDeadLettersKeepThemForEverWhoeverMakesThem) {
    dead_letters.publish("moved here");
    EXPECT_EQ(topic_config(name + ".dead", "retention.ms"), "-1");
}

TEST_F(KafkaTopics, ForDeadLettersDoNotGiveWhatWasPurgedToAGroupThatHasLostItsCommits) {
    queue.declare();
    dead_letters.publish_all(Texts{"purged", "replayed", "kept"});
    EXPECT_EQ(queue.dead_letters().purge({.count = 1}), 1U);
    EXPECT_EQ(queue.replay({.filter = {.match = "replayed"}}), 1U);
    EXPECT_EQ(take_bodies(broker.topic(name + ".dead", {.group = name}), 1), Texts{"kept"});
}

TEST_F(KafkaTopics, ForDeadLettersFitARecordThatOnlyCompressionLetIntoItsSource) {
    queue.declare();
    const std::string large(3'000'000, 'x');
    append(plain_client(RD_KAFKA_PRODUCER, {{"compression.type", "zstd"}, {"message.max.bytes", "4000000"}}), 0, large);
    receive(queue, 1).at(0).reject("no");
    EXPECT_TRUE(take(dead_letters, 1).at(0).body() == large);
    EXPECT_TRUE(eventually([&] { return committed() == 1; }));
}

TEST_F(KafkaTopics, WithASmallLimitTakeABurstAndRefuseOnlyWhatIsTooLarge) {
    create_topic(name, 1, {{"max.message.bytes", "4000"}});
    EXPECT_THAT([&] { queue.publish("x", {.headers = {{"big", std::string(5000, 'x')}}}); },
                fails_with(ErrorCode::too_large, "max.message.bytes"));
    queue.publish_all(numbers(3000));
    EXPECT_TRUE(take_bodies(queue, 3000) == numbers(3000));
}

TEST_F(KafkaTopics, AreLimitedByTheClientToo) {
    const auto small = millrace::connect(url_with("message.max.bytes=5000")).queue(name);
    EXPECT_THAT([&] { small.publish(std::string(5000, 'x')); }, fails_with(ErrorCode::too_large, "the limit is"));
}

TEST_F(KafkaTopics, AreMadeAgainIfTheyVanishUnderAConsumer) {
    queue.publish_all(numbers(3));
    Member member{url, {.name = name}, 10};
    member.consumer->settle(acks(member.await(3)));
    member.probe();
    delete_topic(name);
    EXPECT_TRUE(eventually([&] { return member.inbox.told().down && member.inbox.told().up; }));
    millrace::connect(url).queue(name).publish("anew");
    EXPECT_EQ(member.await(4).back().token.sequence, 0U);
}

TEST_F(KafkaTopics, ShareOneProducerInstance) {
    const auto threads = [] { return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"}); };
    queue.publish("first");
    const auto before = threads();
    for (const auto& number : numbers(8)) broker.queue(name + number).publish("x");
    EXPECT_LT(threads(), before + 4);
}

}  // namespace
}  // namespace kafka_test
