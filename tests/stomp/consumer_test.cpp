#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::Message;
using testing::ElementsAre;
using testing::IsEmpty;

using Consuming = OnBroker;

TEST_F(Consuming, ReleasesToARivalAtOnceAndKeepsTheRest) {
    // More than one selector can name.
    queue.publish_all(numbers(400));
    auto held = receive(queue, 400);
    const auto rival = millrace::connect(url).queue(name);
    Seen taken;
    std::jthread waiting{[&] {
        for (const auto& body : take_bodies(rival, 2)) taken.add(body);
    }};
    held.erase(held.begin() + 300);
    held.erase(held.begin() + 7);
    EXPECT_THAT(sorted(taken.await(2)), ElementsAre("7", "300"));
    EXPECT_THAT(rival.receive(1, a_moment), IsEmpty());
    for (auto& delivery : held) delivery.ack();
    queue.flush();
    EXPECT_EQ(queue.stats().ready, 0U);
}

TEST_F(Consuming, AcksWhatIsBehindASlowMessageInADeepWindowButNotThatMessage) {
    queue.publish_all(numbers(1200));
    Gate gate;
    Seen seen;
    auto app = make_app();
    app.queue(name, {.concurrency = 2, .prefetch = 300});
    app.on(name, [&](const Message& message) {
        if (message.body() == "500") gate.wait();
        seen.add(message.body());
    });
    const auto worker = app.start();
    EXPECT_EQ(seen.await(1199).size(), 1199U);
    EXPECT_TRUE(eventually([&] { return queue.stats().ready == 1U; }));
    gate.open();
    EXPECT_EQ(sorted(seen.await(1200)), numbers(1200));
}

TEST_F(Consuming, LeavesExactlyWhatWasNotAckedInADeepWindow) {
    queue.publish_all(numbers(300));
    {
        auto held = receive(millrace::connect(url).queue(name), 300);
        for (std::size_t i = 0; i < held.size(); ++i) {
            if (i != 100 && i != 200) held[i].ack();
        }
    }
    EXPECT_THAT(take_bodies(queue, 2), ElementsAre("100", "200"));
    queue.flush();
    EXPECT_EQ(queue.stats().ready, 0U);
}

TEST_F(Consuming, TakesNothingMoreWhileItOnlyHolds) {
    queue.publish_all(numbers(3));
    auto held = receive(queue, 2);
    held.at(0).ack();
    queue.publish("3");
    EXPECT_THAT(left_in(name), ElementsAre("2", "3"));
}

TEST_F(Consuming, KeepsTheOrderOfReturnedMessagesWhileItsWindowGrows) {
    queue.publish_all(numbers(2000));
    EXPECT_EQ(queue.peek(900, patience).size(), 900U);
    Seen seen;
    auto app = make_app();
    app.queue(name);
    app.on(name, [&](const Message& message) { seen.add(message.body()); });
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    EXPECT_EQ(seen.now(), numbers(2000));
}

TEST_F(Consuming, GivesMessagesBackAheadOfThoseGivenBackEarlier) {
    queue.publish_all(numbers(30));
    for (const std::size_t count : {20, 5, 1}) EXPECT_EQ(queue.peek(count, patience).size(), count);
    auto held = receive(queue, 3);
    held.pop_back();
    queue.flush();
    auto bodies = take_bodies(queue, 28);
    bodies.insert(bodies.begin(), {std::string{held.at(0).message().body()}, std::string{held.at(1).message().body()}});
    EXPECT_EQ(bodies, numbers(30));
}

TEST_F(Consuming, KeepsOrderWhenAnOrderedWorkerIsCutOffWhileReturnedMessagesWait) {
    support::Relay relay{port_of(url)};
    queue.publish_all(numbers(100), {.key = "one"});
    EXPECT_EQ(queue.peek(50, patience).size(), 50U);
    Seen begun;
    auto app = make_app();
    app.queue(name, {.url = url_of(relay), .ordered = true, .prefetch = 4});
    app.on(name, [&](const Message&, millrace::Context& context) {
        begun.add("");
        EXPECT_TRUE(eventually([&] { return context.stopping().stop_requested(); }));
        return millrace::Outcome::release();
    });
    {
        const auto worker = app.start({.grace = a_moment});
        begun.await(1);
        relay.freeze();
    }
    relay.cut();
    EXPECT_EQ(take_bodies(queue, 100), numbers(100));
}

TEST_F(Consuming, KeepsOrderThroughCrashesInQuickSuccession) {
    // More than one worker can hold. Each is cut off with a narrower window than the last.
    queue.publish_all(numbers(1500), {.key = "one"});
    for (const int prefetch : {900, 40, 2}) {
        support::Relay relay{port_of(url)};
        Seen begun;
        auto app = make_app();
        app.queue(name, {.url = url_of(relay), .ordered = true, .prefetch = prefetch});
        app.on(name, [&](const Message& message, millrace::Context& context) {
            begun.add(message.body());
            EXPECT_TRUE(eventually([&] { return context.stopping().stop_requested(); }));
            return millrace::Outcome::release();
        });
        const auto worker = app.start({.grace = a_moment});
        EXPECT_THAT(begun.await(1), ElementsAre("0"));
        relay.freeze();
    }
    Seen seen;
    auto app = make_app();
    app.queue(name, {.ordered = true});
    app.on(name, [&](const Message& message) { seen.add(message.body()); });
    const auto worker = app.start();
    EXPECT_EQ(seen.await(1500), numbers(1500));
}

TEST_F(Consuming, KeepsOrderWhileTheBrokerHasNotNoticedThatAnOrderedWorkerIsGone) {
    support::Relay relay{port_of(url)};
    Seen seen;
    const auto start_on = [&](const std::string& way) {
        auto app = make_app();
        app.queue(name, {.url = way, .ordered = true});
        app.on(name, [&](const Message& message) { seen.add(message.body()); });
        return app.start({.grace = a_moment});
    };
    auto gone = start_on(url_of(relay));
    relay.freeze();
    gone.stop();
    gone.wait();
    const auto successor = start_on(url);
    queue.publish_all(numbers(100), {.key = "one"});
    relay.cut();
    EXPECT_EQ(seen.await(100), numbers(100));
}

TEST_F(Consuming, IgnoresAnAckFromBeforeAReconnect) {
    support::Relay relay{port_of(url)};
    const auto own = millrace::connect(url_of(relay)).queue(name);
    queue.publish("x");
    auto stale = receive(own, 1);
    relay.cut();
    std::vector<millrace::Delivery> again;
    EXPECT_TRUE(eventually([&] { return !error_of([&] { again = own.receive(1, a_moment); }) && !again.empty(); }));
    stale.at(0).ack();
    own.flush();
    EXPECT_EQ(queue.stats().ready, 1U);
}

TEST_F(Consuming, RenewsALitteredConnectionUnnoticed) {
    support::Relay relay{port_of(url)};
    const auto own = millrace::connect(url_of(relay)).queue(name);
    queue.publish_all(numbers(1100));
    EXPECT_EQ(receive(own, 1100).size(), 1100U);
    const auto connections = relay.connections();
    EXPECT_TRUE(eventually([&] {
        own.flush();
        return receive(own, 1100).size() == 1100 && relay.connections() > connections;
    }));
    EXPECT_EQ(sorted(take_bodies(own, 1100)), numbers(1100));
}

TEST_F(Consuming, CountsOnlyWhatABrowserIsSureToShow) {
    queue.publish_all(numbers(399));
    EXPECT_EQ(queue.stats().ready, 399U);
    queue.publish("one more");
    EXPECT_EQ(queue.stats().ready, std::nullopt);
}

TEST_F(Consuming, CollectsForAGroupOnlyOnceItIsDeclared) {
    const auto guest = millrace::connect(url_with("declare=false")).topic(name, {.group = "g"});
    guest.declare();
    guest.publish("before");
    broker.topic(name, {.group = "g"}).declare();
    guest.publish("after");
    EXPECT_EQ(guest.stats().ready, 1U);
    EXPECT_EQ(guest.peek(2, patience).size(), 1U);
    EXPECT_THAT(take_bodies(guest, 1), ElementsAre("after"));
}

TEST_F(Consuming, FeedsAGroupWithDotsInItsName) {
    const auto topic = broker.topic(name + ".users", {.group = "billing.api"});
    topic.declare();
    topic.publish("x");
    EXPECT_THAT(take_bodies(topic, 1), ElementsAre("x"));
}

TEST_F(Consuming, CollectsAPlainTopicWhileAwayAndQueuesItsDeadLetters) {
    Seen seen;
    auto app = make_app({.retry = {.attempts = 2, .backoff = 10ms}});
    const auto topic = app.topic("t", {.destination = "/topic/" + name, .group = "g"});
    app.on("t", [&](const Message& message) {
        seen.add(message.body());
        return message.body() == "0" ? millrace::Outcome::error("no") : millrace::Outcome::ok();
    });
    topic.declare();
    topic.publish_all(numbers(3));
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("0", "0", "1", "2"));
    EXPECT_THAT(take_bodies(broker.queue(name + ".g.dead"), 1), ElementsAre("0"));

    const auto same_group = [&] { return millrace::connect(url).topic("/topic/" + name, {.group = "g"}); };
    const auto reader = same_group();
    EXPECT_THAT(reader.receive(1, a_moment), IsEmpty());
    EXPECT_EQ(error_of([&] { same_group().declare(); }), std::nullopt) << "a second worker may start, and stand by";
}

TEST_F(Consuming, KeepsWhatAnEphemeralGroupReleases) {
    const auto topic = broker.topic(name, {.group = millrace::ephemeral});
    topic.declare();
    topic.publish_all(numbers(4));
    EXPECT_EQ(receive(topic, 2).size(), 2U);
    EXPECT_EQ(sorted(take_bodies(topic, 4)), numbers(4));
}

}  // namespace
}  // namespace conformance
