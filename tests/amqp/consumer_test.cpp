#include "amqp/fixture.hpp"
#include "support/errors.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

using support::fails_with;
using Verb = Settlement::Verb;

class EachQueueType : public testing::TestWithParam<std::string> {
protected:
    support::Relay relay{broker_port()};
    std::unique_ptr<Driver> driver = open(at_port(broker_url({{"queue_type", GetParam()}}), relay.port()));
    Address queue = new_queue();
    Sender sender{*driver, queue};
};
INSTANTIATE_TEST_SUITE_P(, EachQueueType, testing::Values("classic", "quorum"),
                         [](const auto& each) { return each.param; });

TEST_P(EachQueueType, TheWindowIsACeilingAcrossResizes) {
    sender.publish_all(numbers(40));
    Receiver receiver{*driver, queue, 0};
    EXPECT_EQ(receiver.untaken(), 0);
    for (const std::uint32_t window : {3U, 5U, 20U}) {
        receiver->window({.messages = window});
        EXPECT_EQ(receiver.untaken(), window);
    }
    receiver->window({.messages = 4});
    receiver.take(18);
    EXPECT_EQ(receiver.untaken(), 4);
    receiver->window({});
    receiver.take(4);
    EXPECT_EQ(receiver.untaken(), 0);
    EXPECT_EQ(receiver.probe(), Backlog::some);
    EXPECT_EQ(ready(*driver, queue), 18);
}

TEST_P(EachQueueType, RoomLeftByAnEarlierSubscriptionIsUsedInTheEnd) {
    sender.publish_all(numbers(10));
    Receiver receiver{*driver, queue, 2};
    const auto first = receiver.next();
    receiver.next();
    receiver->window({.messages = 6});
    for (int i = 0; i < 4; ++i) receiver.next();
    receiver.settle(first);
    EXPECT_EQ(receiver.next().record.body, "6");
    EXPECT_EQ(receiver.untaken(), 0);
}

TEST_P(EachQueueType, ResizingUnderLoadKeepsTheOrder) {
    const auto bodies = numbers(2000);
    sender.publish_all(bodies);
    Receiver receiver{*driver, queue, 1};
    for (std::size_t i = 0; i < bodies.size(); ++i) {
        if (i % 50 == 0) receiver->window({.messages = static_cast<std::uint32_t>(1 + i * 7 % 300)});
        ASSERT_THAT(receiver.take(1), ElementsAre(bodies[i]));
    }
    EXPECT_EQ(receiver.probe(), Backlog::none);
}

TEST_P(EachQueueType, LargeBodiesAreHeldToTheBytesOfTheWindowAndSmallOnesFillItAgain) {
    constexpr std::size_t large = 100'000;
    auto bodies = numbers(1000);
    for (std::size_t i = 0; i < 100; ++i) bodies[i].resize(large, '.');
    sender.publish_all(bodies);
    Receiver receiver{*driver, queue, 0};
    receiver->window({.messages = 200, .bytes = 5 * large});
    EXPECT_EQ(receiver.untaken(), 20);
    Words taken;
    const auto take = [&](std::size_t count) { std::ranges::move(receiver.take(count), std::back_inserter(taken)); };
    take(20);
    EXPECT_THAT(receiver.untaken(), testing::AllOf(testing::Gt(0U), testing::Le(5U)));
    take(680);
    EXPECT_GT(receiver.untaken(), 20);
    take(300);
    // A quorum queue may shuffle a long run of releases.
    EXPECT_TRUE(GetParam() == "quorum" ? std::ranges::is_permutation(taken, bodies) : taken == bodies);
}

TEST_P(EachQueueType, AProbeFollowsEveryDelivery) {
    Receiver receiver{*driver, queue, 0};
    for (int round = 0; round < 20; ++round) {
        sender.publish_all(numbers(50));
        receiver->window({.messages = 100});
        ASSERT_EQ(receiver.untaken(), 50);
        receiver->window({});
        receiver.take(50);
        ASSERT_EQ(receiver.probe(), Backlog::none);
    }
}

TEST_P(EachQueueType, WhatIsReleasedKeepsItsPlaceAndIsNeverDropped) {
    sender.publish_all(numbers(2));
    const auto capabilities = prepare(*driver, queue);
    EXPECT_THAT(capabilities.destination, testing::StartsWith(GetParam()));
    EXPECT_FALSE(capabilities.limits_deliveries);
    Receiver receiver{*driver, queue, 1};
    for (std::uint32_t deliveries = 1; deliveries < 30; ++deliveries) {
        const auto delivery = receiver.next();
        ASSERT_EQ(delivery.record.body, "0");
        EXPECT_TRUE(delivery.record.headers.empty());
        EXPECT_EQ(delivery.deliveries, capabilities.counts_deliveries || deliveries == 1 ? deliveries : 0);
        receiver.settle(delivery, Verb::release);
    }
}

TEST_P(EachQueueType, WhatIsHandedBackAtAStopKeepsItsOrder) {
    sender.publish_all(numbers(300));
    {
        Receiver receiver{*driver, queue, 100};
        receiver.take(10);
        const auto running = receiver.next();
        receiver->window({});
        for (int i = 0; i < 60; ++i) receiver.settle(receiver.next(), Verb::release);
        receiver.settle(running, Verb::release);
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
    }
    auto expected = numbers(300);
    expected.erase(expected.begin(), expected.begin() + 10);
    EXPECT_EQ(Receiver(*driver, queue).take(290), expected);
}

TEST_P(EachQueueType, AWalkKeepsFarMoreThanItsWindowAndLeavesThemInOrder) {
    const auto bodies = numbers(10'000);
    sender.publish_all(bodies);
    const auto walk = [&](const std::function<bool(const std::string&)>& acks) {
        Receiver receiver{*driver, queue, 200};
        auto kept = receiver.walk(acks);
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
        EXPECT_EQ(receiver.outages(), 0);
        return kept;
    };
    const auto is_removed = [](const std::string& body) { return body.ends_with('7') || body.starts_with("12"); };
    auto rest = bodies;
    std::erase_if(rest, is_removed);
    EXPECT_EQ(walk([](const auto&) { return false; }), bodies);
    EXPECT_EQ(walk(is_removed), rest);
    EXPECT_EQ(Receiver(*driver, queue, 1000).take(rest.size()), rest);
}

TEST_P(EachQueueType, ALookerGetsOnlyWhatNoWorkerHasRoomFor) {
    Receiver worker{*driver, queue, 5};
    Receiver looker{*driver, {.name = queue.name, .looking = true}};
    worker.probe();
    looker.probe();
    sender.publish_all(numbers(6));
    EXPECT_EQ(looker.next().record.body, "5");
}

TEST_P(EachQueueType, AnAckFromBeforeAReconnectIsDropped) {
    sender.publish_all({"a"});
    Receiver receiver{*driver, queue};
    const auto stale = receiver.next();
    relay.cut();
    receiver.await_down();
    EXPECT_THAT(receiver.lost_ends(), ElementsAre(stale.token, stale.token));
    sender.publish_all({"b"});
    EXPECT_EQ(receiver.next().token.sequence, stale.token.sequence);
    receiver.next();
    receiver.settle(stale);
    EXPECT_TRUE(receiver->close(deadline_in(patience)));
    EXPECT_EQ(receiver.outages(), 1);
    EXPECT_THAT(Receiver(*driver, queue).take(2), testing::UnorderedElementsAre("a", "b"));
}

TEST_P(EachQueueType, ADeletedQueueIsMadeAgain) {
    Receiver receiver{*driver, queue};
    sender.publish_all({"gone"});
    const auto held = receiver.next();
    plain({"delete_queue", queue.name});
    EXPECT_TRUE(receiver.await_down().retryable());
    EXPECT_THAT(receiver.lost_ends(), ElementsAre(held.token, held.token));
    sender.publish_all({"a"});
    EXPECT_THAT(receiver.take(1), ElementsAre("a"));
    EXPECT_EQ(plain({"consumers", queue.name}), "1");
}

TEST_P(EachQueueType, ClosingOverAFrozenLinkSaysThatItIsNotSure) {
    sender.publish_all({"a"});
    Receiver receiver{*driver, queue};
    const auto delivery = receiver.next();
    relay.freeze();
    receiver.settle(delivery);
    EXPECT_FALSE(receiver->close(deadline_in(50ms)));
    relay.thaw();
}

TEST(Consumer, AnAckTimeoutNamesTheSettingAndIsSurvived) {
    const auto driver = open();
    const auto queue = new_queue();
    Sender{*driver, queue}.publish_all({"slow"});
    const auto timeout = ack_timeout(200ms);
    Receiver receiver{*driver, queue};
    const auto held = receiver.next();
    EXPECT_THAT(receiver.await_down().what(), HasSubstr("consumer_timeout"));
    EXPECT_THAT(receiver.lost_ends(), testing::Contains(held.token));
    EXPECT_THAT(receiver.take(1), ElementsAre("slow"));
}

TEST(Attaching, FindsOutWhetherAQuorumQueueMayDropMessages) {
    const auto driver = open();
    const auto queue = new_queue();
    plain({"declare_queue", queue.name, R"({"x-queue-type": "quorum", "x-delivery-limit": 1})"});
    Sender{*driver, queue}.publish_all({"a"});
    EXPECT_TRUE(prepare(*driver, queue).limits_deliveries);
    EXPECT_EQ(Receiver(*driver, queue).next().deliveries, 1);
}

TEST(Attaching, KeepsAnOrderedReserveBelowTheDeliveryLimit) {
    const auto driver = open();
    auto queue = new_queue();
    plain({"declare_queue", queue.name, R"({"x-queue-type": "quorum", "x-delivery-limit": 20})"});
    Sender{*driver, queue}.publish_all(numbers(30));
    queue.ordered = true;
    for (const auto& next : numbers(30)) {
        Receiver short_lived{*driver, queue, 1};
        ASSERT_THAT(short_lived.take(1), ElementsAre(next));
        EXPECT_TRUE(short_lived->close(std::chrono::steady_clock::now() + 30s));
    }
}

TEST(Attaching, RefusesToConsumeAStream) {
    const auto driver = open();
    const auto queue = new_queue();
    plain({"declare_queue", queue.name, R"({"x-queue-type": "stream"})"});
    EXPECT_THAT([&] { Receiver(*driver, queue); }, fails_with(ErrorCode::unsupported, "is a stream"));
}

TEST(Attaching, LeavesNoQueueThatItCouldNotBind) {
    const auto driver = open();
    // Binding takes the right to read.
    const BrokerChange rights{
        R"(rabbit_auth_backend_internal:set_permissions(<<"guest">>, <<"/">>, <<".*">>, <<".*">>, <<"^$">>, <<"test">>).)",
        R"(rabbit_auth_backend_internal:set_permissions(<<"guest">>, <<"/">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>).)"};
    const auto group = group_of(new_topic({"#"}), "g");
    EXPECT_THAT([&] { prepare(*driver, group); }, fails_with(ErrorCode::denied));
    EXPECT_THAT([&] { ready(*driver, group); }, fails_with(ErrorCode::not_found));
}

TEST(Attaching, NamesTheRightsThatAGroupNeeds) {
    using testing::FieldsAre;
    EXPECT_THAT(open()->needs(group_of({.name = "users"}, "mail"), Use::consume),
                ElementsAre(FieldsAre(R"(exchange "users")", "", "configure, read"),
                            FieldsAre(R"(queue "users.mail")", "read", "configure, write")));
}

TEST(Attaching, CreatesNothingUnlessItMay) {
    const auto driver = open();
    for (const auto& address : {new_queue(), new_topic(), group_of(new_topic(), "g")}) {
        EXPECT_THAT([&] { prepare(*driver, address, Declare::no); }, fails_with(ErrorCode::not_found, address.name));
    }
    const auto queue = new_queue();
    EXPECT_THAT([&] { Receiver(*driver, queue, 1, Declare::no); }, fails_with(ErrorCode::not_found));
    EXPECT_THAT([&] { ready(*driver, queue); }, fails_with(ErrorCode::not_found));
}

TEST(Attaching, RefusesNamesThatCannotWork) {
    const auto driver = open();
    for (const auto& name : {std::string(256, 'q'), std::string{"amq.mine"}, std::string{"a\nb"}, std::string{}}) {
        EXPECT_THAT([&] { prepare(*driver, {.name = name}); }, fails_with(ErrorCode::invalid_argument));
    }
    EXPECT_NO_THROW(prepare(*driver, {.kind = Address::Kind::topic, .name = "amq.topic"}));
}

TEST(Groups, FilterByTheirBindingsOrGetEverything) {
    const auto driver = open();
    const auto topic = new_topic({"#"});
    Receiver some{*driver, group_of(topic, "some", {"user.*"})};
    Receiver all{*driver, group_of(topic, "all")};
    prepare(*driver, group_of(topic, "some"));  // One who names no bindings must not widen the filter.
    Sender sender{*driver, topic};
    sender.publish({.body = "1", .routing_key = "order.paid"});
    sender.publish({.body = "2", .routing_key = "user.blocked"});
    EXPECT_EQ(some.next().record.routing_key, "user.blocked");
    EXPECT_THAT(all.take(2), ElementsAre("1", "2"));
}

TEST(Groups, BindingsThatAnExchangeWouldIgnoreAreRefused) {
    const auto driver = open();
    const auto topic = new_topic();
    plain({"declare_exchange", topic.name, "fanout", "transient"});
    EXPECT_NO_THROW(prepare(*driver, group_of(topic, "all")));
    EXPECT_THAT([&] { prepare(*driver, group_of(topic, "some", {"a.*"})); },
                fails_with(ErrorCode::unsupported, "fanout"));
    EXPECT_THAT([&] { ready(*driver, group_of(topic, "some")); }, fails_with(ErrorCode::not_found));
}

TEST(Groups, MayReadAnExistingQueue) {
    const auto queue = new_queue();
    const auto driver = open(broker_url({{"queue", queue.name}}));
    const auto group = group_of(new_topic(), "g");
    EXPECT_THAT([&] { prepare(*driver, group); }, fails_with(ErrorCode::not_found, queue.name));
    Sender{*driver, queue}.publish_all({"a"});
    EXPECT_THAT(Receiver(*driver, group).take(1), ElementsAre("a"));
}

TEST(Groups, AnEphemeralOneOutlivesAPauseButNotItsConsumer) {
    const auto driver = open();
    const auto topic = new_topic();
    auto group = group_of(topic, "mine");
    group.ephemeral = true;
    Receiver receiver{*driver, group};
    receiver.probe();
    receiver->window({});
    receiver.probe();
    Sender{*driver, topic}.publish_all({"a"});
    Sender to_group{*driver, group};
    to_group.publish_all({"b"});
    receiver->window({.messages = 2});
    EXPECT_THAT(receiver.take(2), ElementsAre("a", "b"));
    EXPECT_TRUE(receiver->close(deadline_in(patience)));
    EXPECT_THAT(to_group.outcome(to_group.send({.body = "c"})), failed(ErrorCode::unroutable, false));
}

}  // namespace
}  // namespace amqp_test
