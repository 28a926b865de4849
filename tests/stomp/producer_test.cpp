#include <set>

#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::ErrorCode;
using support::fails_with;
using testing::ElementsAre;
using testing::IsEmpty;
using Clock = std::chrono::steady_clock;

using Publishing = OnBroker;

Texts first_of_each(Texts texts) {
    std::set<std::string> seen;
    std::erase_if(texts, [&](const std::string& text) { return !seen.insert(text).second; });
    return texts;
}

TEST_F(Publishing, CarriesReservedHeadersAsText) {
    millrace::Headers headers{{"destination", "/queue/elsewhere"}, {"x", "\ndestination:/queue/elsewhere\n\n"}};
    for (const auto* reserved : {"persistent",
                                 "expires",
                                 "priority",
                                 "type",
                                 "transaction",
                                 "content-length",
                                 "content-type",
                                 "receipt",
                                 "ack",
                                 "subscription",
                                 "message-id",
                                 "timestamp",
                                 "reply-to",
                                 "correlation-id",
                                 "redelivered",
                                 "transformation",
                                 "amq-msg-type",
                                 "browser",
                                 "scheduledJobId",
                                 "AMQ_SCHEDULED_CRON",
                                 "AMQ_SCHEDULED_REPEAT",
                                 "JMSXGroupID",
                                 "JMSXUserID",
                                 "JMSExpiration",
                                 "JMSDeliveryMode"}) {
        headers[reserved] = "1";
    }
    headers["AMQ_SCHEDULED_DELAY"] = "600000";
    queue.publish("body", {.headers = headers});
    receive(queue, 1).at(0).reject("to see that a copy keeps them");
    const auto message = take(dead_letters, 1).at(0);
    EXPECT_EQ(message.body(), "body");
    EXPECT_EQ(message.headers(), headers);
}

TEST_F(Publishing, RefusesHeadersThatTheBrokerWouldAlterOrDropUsFor) {
    const auto publish = [&](const std::string& value) {
        return [=, this] { queue.publish("x", {.headers = {{"h", value}}}); };
    };
    EXPECT_THAT(publish("\xff"), fails_with(ErrorCode::invalid_argument, "UTF-8"));
    EXPECT_THAT(publish(std::string(1, '\0')), fails_with(ErrorCode::invalid_argument, "NUL"));
    EXPECT_THAT(publish(std::string(6000, ':')), fails_with(ErrorCode::too_large, "10 KiB"));
    publish(std::string(10238, 'x'))();
    EXPECT_EQ(take(queue, 1).at(0).header("h"), std::string(10238, 'x'));
}

TEST_F(Publishing, KeepsARoutingKey) {
    const auto topic = broker.topic(name, {.group = "g"});
    topic.declare();
    topic.publish("x", {.routing_key = "user.made"});
    EXPECT_EQ(take(topic, 1).at(0).routing_key(), "user.made");
}

TEST_F(Publishing, FailsOnlyTheMessageThatTheBrokerRefuses) {
    const auto strict = millrace::connect(url_of("guarded")).queue(name);
    auto bodies = numbers(40);
    bodies[20] = std::string(10'001, 'x');
    try {
        strict.publish_all(bodies);
        FAIL() << "it was accepted";
    } catch (const millrace::PublishError& error) {
        EXPECT_EQ(error.code(), ErrorCode::too_large) << error.what();
        EXPECT_THAT(error.failed(), ElementsAre(20));
    }
    bodies.erase(bodies.begin() + 20);
    // The broker may commit part of the refused transaction, so some can come twice or out of turn.
    std::set<std::string> arrived;
    while (arrived.size() < bodies.size()) arrived.insert(take_bodies(strict, 1).at(0));
    EXPECT_EQ(sorted({arrived.begin(), arrived.end()}), bodies);
}

TEST_F(Publishing, ResendsInOrderThroughCutLinks) {
    support::Relay relay{port_of(url)};
    const auto own = millrace::connect(url_of(relay)).queue(name);
    const auto bodies = numbers(600);
    for (std::size_t i = 0; i < bodies.size(); ++i) {
        own.publish_async(bodies[i]);
        if (i % 200 == 0) own.flush();
        if (i % 200 == 100) relay.cut();
    }
    own.flush();
    Texts seen;
    EXPECT_TRUE(eventually([&] {
        for (auto& delivery : queue.receive(2000, a_moment)) {
            seen.emplace_back(delivery.message().body());
            delivery.ack();
        }
        return first_of_each(seen).size() == bodies.size();
    }));
    EXPECT_EQ(first_of_each(seen), bodies);
}

TEST_F(Publishing, KeepsItsDeadlineOnAFrozenBrokerAndSaysWhatMayArrive) {
    support::Relay relay{port_of(url)};
    const auto own = millrace::connect(url_of(relay) + "?publish_timeout=1s").queue(name);
    own.publish("first");
    relay.freeze();
    const auto written = failure_of([&] { own.publish("written"); });
    EXPECT_EQ(written.code(), ErrorCode::timeout);
    EXPECT_TRUE(written.may_arrive());
    relay.cut();
    EXPECT_TRUE(eventually([&] { return !failure_of([&] { own.publish("unwritten"); }).may_arrive(); }));
    relay.thaw();
    EXPECT_TRUE(eventually([&] { return !error_of([&] { own.publish("last"); }); }));
    EXPECT_THAT(first_of_each(left_in(name)), ElementsAre("last", "first"));
}

TEST_F(Publishing, KeepsItsDeadlineOnAFullQueueWhileOthersGoOn) {
    const auto guarded = millrace::connect(url_of("guarded") + "?publish_timeout=2s");
    const auto small = guarded.queue("small." + name);
    const auto error = failure_of([&] {
        for (int i = 0; i < 100; ++i) small.publish(std::string(5000, 'x'));
    });
    EXPECT_EQ(error.code(), ErrorCode::timeout);
    EXPECT_TRUE(error.may_arrive());
    guarded.queue(name).publish("x");
    EXPECT_EQ(take(small, 5).size(), 5U);
    small.publish("room again");
}

TEST_F(Publishing, OutlivesATransactionThatCannotFitInTheQueuesMemory) {
    const auto small = [&](const std::string& query) {
        return millrace::connect(url_of("guarded") + query).queue("small." + name);
    };
    const auto hasty = small("?publish_timeout=2s&heartbeat=500ms");
    EXPECT_THAT([&] { hasty.publish_all(numbers(200)); }, fails_with(ErrorCode::timeout, "transaction_size"));
    EXPECT_TRUE(eventually([&] { return !error_of([&] { hasty.publish("alone"); }); }));

    Seen seen;
    auto app = make_app();
    app.queue(name, {.url = url_of("guarded"), .destination = "small." + name});
    app.on(name, [&](const millrace::Message& message) {
        if (!message.key().empty()) seen.add(message.body());
    });
    const auto worker = app.start();
    small("?transaction_size=20").publish_all(numbers(200), {.key = "modest"});
    EXPECT_EQ(seen.await(200), numbers(200));
}

TEST_F(Publishing, RefusesADelayWhereTheSchedulerIsOff) {
    const auto own = millrace::connect(url_of("guarded")).queue(name);
    EXPECT_THAT([&] { own.publish("late", {.delay = 1s}); }, fails_with(ErrorCode::unsupported));

    struct Answers final : millrace::driver::Outbox {
        void confirmed(std::span<const millrace::driver::Receipt> receipts) noexcept override {
            for (const auto& receipt : receipts) seen.add(receipt.error != nullptr ? receipt.error->what() : "sent");
        }
        Seen seen;
    } outbox;
    const auto driver = millrace::driver::open(millrace::Url::parse(url_of("guarded")));
    const auto producer = driver->produce({.name = name}, millrace::driver::Declare::yes, outbox);
    const std::vector<millrace::driver::Outgoing> messages{{.record = {.body = "late"}, .delay = 1s},
                                                           {.record = {.body = "now"}}};
    producer->send(messages, Clock::now() + patience);
    EXPECT_THAT(outbox.seen.await(2), ElementsAre(testing::HasSubstr("schedulerSupport"), "sent"));
    EXPECT_THAT(take_bodies(own, 1), ElementsAre("now"));
}

class Scheduler : public OnBroker, public testing::WithParamInterface<bool> {};

TEST_P(Scheduler, OnOrOffRetriesWaitAndNothingReachesTheBrokersOwnDeadLetters) {
    const auto where = GetParam() ? url : url_of("guarded");
    std::vector<Clock::time_point> times;
    auto app = make_app();
    const auto own = app.queue(name, {.url = where, .retry = {.backoff = 2s, .factor = 1}});
    app.on(name, [&](const millrace::Message&) {
        times.push_back(Clock::now());
        return times.size() < 3 ? millrace::Outcome::error("not yet") : millrace::Outcome::ok();
    });
    own.publish("x");
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);

    ASSERT_EQ(times.size(), 3U);
    EXPECT_GE(times[1] - times[0], 2s);
    EXPECT_GE(times[2] - times[1], 2s);
    EXPECT_THAT(log.now(), testing::Contains(testing::HasSubstr(GetParam() ? "on the broker" : "in the worker")));
    EXPECT_EQ(millrace::connect(where).queue("ActiveMQ.DLQ").peek(1, a_moment).size(), 0U);
    EXPECT_THAT(own.receive(1, a_moment), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, Scheduler, testing::Bool(), [](const auto& on) { return on.param ? "On" : "Off"; });

}  // namespace
}  // namespace conformance
