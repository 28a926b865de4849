// Publishing, and receiving one call at a time.

#include <thread>

#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::ErrorCode;
using testing::ElementsAre;
using testing::IsEmpty;
using Clock = std::chrono::steady_clock;

using Messages = OnBroker;
using Deliveries = OnBroker;
using Topics = OnBroker;

std::string every_byte() {
    std::string bytes;
    for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
    return bytes;
}

TEST_F(Messages, KeepTheirBodiesWhateverTheyHold) {
    const Texts bodies{"", " ", "plain", "línea\r\n😀", every_byte(), std::string(200'000, 'x')};
    queue.publish_all(bodies);
    EXPECT_TRUE(sorted(take_bodies(queue, bodies.size())) == sorted(bodies));
}

TEST_F(Messages, KeepTheirKeyIdTypeAndHeaders) {
    millrace::Headers headers{{"Trace-Id", "a:b\\c\nd"}, {"empty", ""}, {"odd: name", "é😀"}};
    for (const auto& number : numbers(15)) headers["h" + number] = number;
    queue.publish("body", {.key = "customer 7", .headers = headers, .id = "order-7", .content_type = "text/csv"});

    const auto message = take(queue, 1).at(0);
    EXPECT_EQ(message.key(), "customer 7");
    EXPECT_EQ(message.id(), "order-7");
    EXPECT_EQ(message.content_type(), "text/csv");
    EXPECT_EQ(message.headers(), headers);
    EXPECT_EQ(message.header("missing"), std::nullopt);
    EXPECT_EQ(message.attempt(), 1);
    EXPECT_EQ(message.deliveries().value_or(1), 1);
    EXPECT_EQ(message.offset().has_value(), capabilities().is_log);
}

TEST_F(Messages, GetIdsOfTheirOwnAndNothingElse) {
    queue.publish_all(numbers(2));
    const auto messages = take(queue, 2);
    EXPECT_THAT(messages.at(0).id(), testing::AllOf(testing::Ne(""), testing::Ne(messages.at(1).id())));
    EXPECT_EQ(messages.at(0).key(), "");
    EXPECT_THAT(messages.at(0).headers(), IsEmpty());
}

TEST_F(Messages, AreEachCalledBackOnceConfirmed) {
    int confirmed = 0;
    for (const auto& body : numbers(500)) {
        queue.publish_async(body, {}, [&](const millrace::Error* error) { confirmed += error == nullptr ? 1 : 0; });
    }
    queue.flush();
    EXPECT_EQ(confirmed, 500);
    EXPECT_EQ(sorted(take_bodies(queue, 500)), numbers(500));
}

TEST_F(Messages, ComeFromManyThreadsAtOnce) {
    const auto bodies = numbers(80);
    {
        std::vector<std::jthread> threads(8);
        for (std::size_t t = 0; t < threads.size(); ++t) {
            threads[t] = std::jthread{[&, t] {
                for (auto i = t; i < bodies.size(); i += 8) queue.publish(bodies[i]);
            }};
        }
    }
    EXPECT_EQ(sorted(take_bodies(queue, 80)), bodies);
}

TEST_F(Messages, StillArriveWhenTheLastHandleGoesFirst) {
    {
        const auto own = millrace::connect(url).queue(name);
        for (const auto& body : numbers(300)) own.publish_async(body);
    }
    EXPECT_EQ(sorted(take_bodies(queue, 300)), numbers(300));
}

TEST_F(Messages, ThatAreTooLargeFailAlone) {
    const Texts bodies{"before", std::string(capabilities().max_bytes + 1, 'x'), "after"};
    try {
        queue.publish_all(bodies);
        FAIL() << "it was accepted";
    } catch (const millrace::PublishError& error) {
        EXPECT_EQ(error.code(), ErrorCode::too_large);
        EXPECT_THAT(error.failed(), ElementsAre(1));
        EXPECT_FALSE(error.may_arrive());
    }
    EXPECT_THAT(sorted(take_bodies(queue, 2)), ElementsAre("after", "before"));
}

TEST_F(Messages, WaitOutTheirOwnDelayAndNoOtherOrAreRefused) {
    if (capabilities().max_delay == 0s) {
        EXPECT_EQ(error_of([&] { queue.publish("late", {.delay = 1s}); }), ErrorCode::unsupported);
        return;
    }
    queue.publish("in ten minutes", {.delay = 10min});
    const auto start = Clock::now();
    queue.publish("soon", {.headers = {{"a", "b"}}, .delay = 700ms});
    const auto message = take(queue, 1).at(0);
    EXPECT_GE(Clock::now() - start, 700ms);
    EXPECT_EQ(message.body(), "soon");
    EXPECT_EQ(message.headers(), (millrace::Headers{{"a", "b"}}));
    EXPECT_THAT(queue.receive(1, a_moment), IsEmpty());
}

TEST_F(Messages, AreTombstonesOnlyInALog) {
    const auto publish = [&] { queue.publish(millrace::tombstone, {.key = "gone"}); };
    if (!capabilities().is_log) {
        EXPECT_EQ(error_of(publish), ErrorCode::unsupported);
        return;
    }
    publish();
    EXPECT_TRUE(take(queue, 1).at(0).is_tombstone());
}

TEST_F(Messages, AreCountedWhereTheBrokerCan) {
    queue.publish_all(numbers(3));
    receive(queue, 1).at(0).reject("no");
    EXPECT_TRUE(eventually([&] {
        const auto stats = queue.stats();
        return stats.ready.value_or(2) == 2 && stats.dead.value_or(1) == 1 && stats.in_flight.value_or(0) == 0;
    }));
}

TEST_F(Messages, AreRefusedByAMissingQueueThatWeMayNotMake) {
    const auto guest = millrace::connect(url_with("declare=false")).queue(name);
    const auto error = error_of([&] { guest.publish("lost?"); });
    // A broker that makes a queue for whoever uses it cannot refuse, but then it must keep the message.
    if (!error) {
        EXPECT_THAT(take_bodies(queue, 1), ElementsAre("lost?"));
        return;
    }
    EXPECT_EQ(error, ErrorCode::not_found);
    EXPECT_EQ(error_of([&] { queue.stats(); }), ErrorCode::not_found);
    queue.declare();
    guest.publish("kept");
    EXPECT_THAT(take_bodies(guest, 1), ElementsAre("kept"));
}

TEST_F(Deliveries, AreGoneOnceAcked) {
    queue.publish("once");
    EXPECT_THAT(take_bodies(millrace::connect(url).queue(name), 1), ElementsAre("once"));
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Deliveries, ComeBackWhenDroppedUnsettled) {
    queue.publish("again");
    EXPECT_EQ(receive(queue, 1).size(), 1U);
    const auto message = take(queue, 1).at(0);
    EXPECT_EQ(message.body(), "again");
    EXPECT_EQ(message.attempt(), 1);
}

TEST_F(Deliveries, ThatAreNotAckedOutlastTheirConnection) {
    queue.publish_all(numbers(4));
    std::string kept;
    {
        auto deliveries = receive(millrace::connect(url).queue(name), 4);
        kept = deliveries.at(1).message().body();
        for (const int index : {3, 0, 2}) deliveries.at(index).ack();
    }
    // A log can only go back to a place, so there its later neighbours come again too.
    if (capabilities().is_log) {
        EXPECT_THAT(left_in(name), testing::Contains(kept));
    } else {
        EXPECT_THAT(take_bodies(queue, 1), ElementsAre(kept));
        EXPECT_THAT(queue.receive(1, a_moment), IsEmpty());
    }
}

TEST_F(Deliveries, AreNeverMoreThanWasAskedFor) {
    queue.publish_all(numbers(10));
    auto held = queue.receive(3, patience);
    EXPECT_THAT(held.size(), testing::AllOf(testing::Ge(1U), testing::Le(3U)));
    auto bodies = take_bodies(queue, 10 - held.size());
    for (const auto& delivery : held) bodies.emplace_back(delivery.message().body());
    EXPECT_EQ(sorted(bodies), numbers(10));
}

TEST_F(Deliveries, AreWaitedForNoLessThanWasAsked) {
    const auto start = Clock::now();
    EXPECT_THAT(queue.receive(1, a_moment), IsEmpty());
    EXPECT_GE(Clock::now() - start, a_moment);
}

TEST_F(Deliveries, ComeBackAsTheNextAttemptWhenRetried) {
    queue.publish("work", {.key = "k", .headers = {{"a", "b"}}});
    const auto delay = capabilities().max_delay > 0s ? 400ms : 0ms;
    auto first = receive(queue, 1);
    const auto start = Clock::now();
    first.at(0).retry_after(delay);

    const auto second = take(queue, 1).at(0);
    EXPECT_GE(Clock::now() - start, delay);
    EXPECT_EQ(second.attempt(), 2);
    EXPECT_EQ(second.id(), first.at(0).message().id());
    EXPECT_EQ(second.key(), "k");
    EXPECT_EQ(second.headers(), (millrace::Headers{{"a", "b"}}));
}

TEST_F(Deliveries, BecomeDeadLettersWhenRejected) {
    queue.publish(every_byte(), {.key = "k", .headers = {{"a", "b"}}});
    receive(queue, 1).at(0).reject("not ours");
    const auto message = take(dead_letters, 1).at(0);
    EXPECT_EQ(message.body(), every_byte());
    EXPECT_EQ(message.key(), "k");
    EXPECT_EQ(message.header("a"), "b");
    EXPECT_EQ(message.dead_letter().value().reason, "not ours");
    EXPECT_THAT(queue.receive(1, a_moment), IsEmpty());
}

TEST_F(Deliveries, AreLeftByAPeek) {
    queue.publish_all(numbers(3));
    EXPECT_THAT(queue.peek(2, patience, millrace::Peek::by_force), testing::SizeIs(2));
    EXPECT_EQ(sorted(take_bodies(queue, 3)), numbers(3));
}

TEST_F(Topics, GiveEachGroupEveryMessage) {
    const auto mail = broker.topic(name, {.group = "mail"});
    const auto audit = broker.topic(name, {.group = "audit"});
    mail.declare();
    audit.declare();
    broker.topic(name).publish_all(numbers(5), {.headers = {{"a", "b"}}});
    EXPECT_EQ(sorted(take_bodies(mail, 5)), numbers(5));
    EXPECT_EQ(take(audit, 5).at(4).headers(), (millrace::Headers{{"a", "b"}}));
}

TEST_F(Topics, TakeMessagesThatNoGroupWants) {
    EXPECT_EQ(error_of([&] { broker.topic(name).publish("x"); }), std::nullopt);
}

TEST_F(Topics, FilterByBindingsOrRefuseThem) {
    using Kind = millrace::driver::Address::Kind;
    const auto users = broker.topic(name, {.group = "users", .bindings = {"user.*", "#.urgent"}});
    if (!capabilities_of({.kind = Kind::group, .name = name + "x", .group = "g"}).filters) {
        EXPECT_EQ(error_of([&] { users.declare(); }), ErrorCode::unsupported);
        return;
    }
    const auto all = broker.topic(name, {.group = "all"});
    users.declare();
    all.declare();
    for (const char* key : {"order.made", "user.made", "user.made.late", "a.b.urgent"})
        all.publish(key, {.routing_key = key});
    const auto messages = take(users, 2);
    EXPECT_EQ(messages.at(0).routing_key(), "user.made");
    EXPECT_EQ(messages.at(1).routing_key(), "a.b.urgent");
    EXPECT_THAT(users.receive(1, a_moment), IsEmpty());
    EXPECT_THAT(take(all, 4), testing::SizeIs(4));
}

TEST_F(Topics, GiveAnEphemeralGroupOnlyWhatComesWhileItReadsOrRefuseIt) {
    const auto topic = broker.topic(name, {.group = millrace::ephemeral});
    topic.publish("before");
    if (const auto error = error_of([&] { topic.declare(); })) {
        EXPECT_EQ(error, ErrorCode::unsupported);
        return;
    }
    topic.publish("during");
    EXPECT_THAT(take_bodies(topic, 1), ElementsAre("during"));
}

}  // namespace
}  // namespace conformance
