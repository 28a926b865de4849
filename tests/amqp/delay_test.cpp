#include "amqp/fixture.hpp"

namespace amqp_test {
namespace {

using std::chrono::steady_clock;

TEST(Delay, IsNeverEarlyAndALongOneHoldsUpNoShortOne) {
    const auto driver = open();
    const auto queue = new_queue();
    Receiver receiver{*driver, queue};
    Sender sender{*driver, queue};
    sender.publish({.body = "long"}, 1h);
    for (const Duration delay : {1ms, 25ms, 26ms, 175ms, 400ms}) {
        const auto start = steady_clock::now();
        sender.publish({.body = "short"}, delay);
        EXPECT_THAT(receiver.take(1), ElementsAre("short"));
        EXPECT_GE(steady_clock::now() - start, delay);
    }
}

TEST(Delay, ReachesJustItsQueueWithNoClientConnected) {
    const auto stem = new_queue().name;
    const Address wild{.name = stem + ".*.#"}, tame{.name = stem + ".a.b"};
    prepare(*open(), tame);
    Sender{*open(), wild}.publish({.body = "a", .key = "k", .id = "i"}, 100ms);

    const auto driver = open();
    Receiver receiver{*driver, wild};
    const auto record = receiver.next().record;
    EXPECT_THAT((std::array{record.body, record.key, record.id, record.routing_key}), ElementsAre("a", "k", "i", ""));
    EXPECT_TRUE(record.headers.empty());
    EXPECT_EQ(ready(*driver, tame), 0);
}

TEST(Delay, OnATopicKeepsTheRoutingKey) {
    const auto driver = open();
    const auto topic = new_topic({"#"});
    Receiver users{*driver, group_of(topic, "users", {"user.*"})};
    Receiver orders{*driver, group_of(topic, "orders", {"order.*"})};
    Sender{*driver, topic}.publish({.body = "a", .routing_key = "user.blocked"}, 50ms);
    EXPECT_EQ(users.next().record.routing_key, "user.blocked");
    EXPECT_EQ(orders.untaken(), 0);
}

TEST(Delay, OneMessageMayPassManyTimes) {
    const auto driver = open();
    const auto queue = new_queue();
    Receiver receiver{*driver, queue};
    Sender sender{*driver, queue};
    const std::array headers{Header{"mine", "kept"}};
    sender.publish({.body = "a", .headers = headers});
    for (int passes = 0; passes < 5; ++passes) sender.publish(receiver.next().record, 25ms);
    EXPECT_THAT(headers_of(receiver.next()), ElementsAre(testing::Pair("mine", "kept")));
}

TEST(Delay, MessagesWithNowhereToGoHoldUpNoOthers) {
    const auto driver = open();
    const auto doomed = new_queue(), queue = new_queue();
    Sender to_doomed{*driver, doomed}, to_nobody{*driver, new_topic()};
    for (int i = 0; i < 100; ++i) {
        to_doomed.send({}, 1600ms);
        to_nobody.send({}, 1600ms);
    }
    to_nobody.publish({}, 1600ms);
    to_doomed.publish({}, 1600ms);
    plain({"delete_queue", doomed.name});
    Sender{*driver, queue}.publish({.body = "a"}, 1600ms);
    EXPECT_THAT(Receiver(*driver, queue).take(1), ElementsAre("a"));
}

TEST(Delay, ToAMissingQueueIsUnroutable) {
    const auto driver = open();
    const auto queue = new_queue();
    prepare(*driver, queue);
    Sender sender{*driver, queue, Declare::no};
    sender.publish_all({"a"});
    plain({"delete_queue", queue.name});
    EXPECT_THAT(sender.outcome(sender.send({}, 1s)), failed(ErrorCode::unroutable, false, queue.name));
}

TEST(Delay, WithoutDeclaringNeedsTheWholeLadder) {
    const BrokerChange vhost{R"(rabbit_vhost:add(<<"ladder">>, <<"test">>),
        rabbit_auth_backend_internal:set_permissions(<<"guest">>, <<"ladder">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>).)",
                             R"(rabbit_vhost:delete(<<"ladder">>, <<"test">>).)"};
    auto url = broker_url();
    url.path = "/ladder";
    const auto driver = open(url);
    const auto queue = new_queue();
    const auto longest = prepare(*driver, queue).max_delay;
    EXPECT_GT(longest, 28 * 24h);
    EXPECT_EQ(prepare(*driver, queue, Declare::no).max_delay, 0s);

    Sender{*driver, queue}.publish({.body = "weeks"}, longest);
    EXPECT_EQ(prepare(*driver, queue, Declare::no).max_delay, longest);
    Sender{*driver, queue, Declare::no}.publish({.body = "soon"}, 125ms);
    EXPECT_THAT(Receiver(*driver, queue).take(1), ElementsAre("soon"));
}

}  // namespace
}  // namespace amqp_test
