#include "amqp/fixture.hpp"

namespace amqp_test {
namespace {

enum class First : bool { plain_client, millrace };

class SharedWithAPlainClient : public testing::TestWithParam<First> {
protected:
    std::unique_ptr<Driver> driver = open();
};
INSTANTIATE_TEST_SUITE_P(, SharedWithAPlainClient, testing::Values(First::plain_client, First::millrace),
                         [](const auto& each) { return each.param == First::millrace ? "WeStart" : "TheyStart"; });

TEST_P(SharedWithAPlainClient, AQueueCarriesJobsBothWays) {
    const auto queue = new_queue(".example.job");
    if (GetParam() == First::millrace) prepare(*driver, queue);
    {
        auto worker = start_plain({"take_job", queue.name});
        ASSERT_EQ(worker.line(), "ready");
        Sender{*driver, queue}.publish({.body = "[1]", .key = "k", .id = "i", .content_type = "application/json"});
        EXPECT_EQ(worker.line(), "[1] application/json 2 i {'millrace-key': 'k'}");
    }
    plain({"send_job", queue.name, "[2]"});
    Receiver receiver{*driver, queue};
    const auto delivery = receiver.next();
    EXPECT_EQ(delivery.record.body, "[2]");
    EXPECT_EQ(delivery.record.content_type, "application/json");
    EXPECT_THAT(headers_of(delivery), ElementsAre(testing::Pair("from", "pika")));
}

TEST_P(SharedWithAPlainClient, AFanoutCarriesBroadcastsBothWays) {
    const auto topic = new_topic();
    if (GetParam() == First::millrace) prepare(*driver, topic);
    auto listener = start_plain({"listen", topic.name});
    ASSERT_EQ(listener.line(), "ready");
    Receiver receiver{*driver, group_of(topic, "g")};
    Sender{*driver, topic}.publish_all({"ours"});
    EXPECT_EQ(listener.line(), "ours");
    plain({"broadcast", topic.name, "theirs"});
    EXPECT_THAT(receiver.take(2), ElementsAre("ours", "theirs"));
}

TEST(TypedHeaders, ReadAsTextAndKeepTheirTypesThroughARetryAndADeadLetter) {
    const auto driver = open(broker_url({{"queue_type", "quorum"}}));
    const auto queue = new_queue(), dead = new_queue();
    Receiver receiver{*driver, queue};
    plain({"send_typed", queue.name});
    std::map<std::string, std::string> expected{{"bool", "true"},
                                                {"int", "-7"},
                                                {"long", "1099511627776"},
                                                {"decimal", "3.14"},
                                                {"time", "2020-01-02T03:04:05.000Z"},
                                                {"void", ""},
                                                {"bytes", {"\0\xff", 2}},
                                                {"table", R"({"a":{"b":1}})"},
                                                {"array", R"([1,"two",null])"},
                                                {"text", "plain"},
                                                {"millrace-priority", "3"},
                                                {"millrace-reply-to", "answers"},
                                                {"millrace-correlation-id", "c-1"},
                                                {"CC", R"(["nowhere"])"}};
    const auto first = receiver.next();
    EXPECT_EQ(headers_of(first), expected);
    EXPECT_EQ(first.timestamp, Timestamp{1577934245s});

    Sender{*driver, queue}.publish(first.record, 25ms);
    const auto second = receiver.next();
    expected.erase("CC");
    EXPECT_EQ(headers_of(second), expected);

    Sender{*open(), dead}.publish(second.record);
    EXPECT_EQ(plain({"check_typed", dead.name}), "intact");
}

}  // namespace
}  // namespace amqp_test
