// Handles and their handlers, on a real broker.

#include <thread>

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::Context;
using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Order {
    int id;
};
MILLRACE_FIELDS(Order, id)

struct Processor {
    void first(const Order& order) const { seen->add("first " + std::to_string(order.id)); }
    void second(const Message& message, Context& context) const {
        seen->add(std::string{context.handle()} + ' ' + std::string{message.body()});
    }

    Seen* seen;
};

class Handlers : public OnBroker {
protected:
    /// Registers a handle on a queue of its own, with one message waiting and a handler that notes its name.
    void add_busy_handle(const std::string& handle) {
        app.queue(handle, {.destination = name + handle}).publish("x");
        app.on(handle, [this, handle](const Message&) { seen.add(handle); });
    }

    Seen seen;
    millrace::App app = make_app();
};

TEST_F(Handlers, OfAnAdoptedQueueRunInRegistrationOrder) {
    const Processor borrowed{&seen};
    app.use("orders", millrace::connect(url).queue(name));
    app.on("orders", &Processor::first, Processor{&seen});
    app.on("orders", &Processor::second, std::make_shared<Processor>(&seen));
    app.on("orders", &Processor::first, std::ref(borrowed));
    queue.publish(Order{7});
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("first 7", R"(orders {"id":7})", "first 7"));
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Handlers, OfAnAdoptedTopicEachGetTheMessage) {
    const auto topic = millrace::connect(url).topic(name);
    for (const std::string service : {"email", "analytics"}) {
        app.use(service, topic, {.group = service});
        app.on(service,
               [this, service](const Message& message) { seen.add(service + ' ' + std::string{message.body()}); });
    }
    const auto worker = app.start();
    topic.publish("joined");
    EXPECT_THAT(sorted(seen.await(2)), ElementsAre("email joined", "analytics joined"));
}

TEST_F(Handlers, AllRunThoughSomeThrowAndOneErrorNamesEach) {
    app.queue(name, {.retry = {.attempts = 1}});
    app.on(name, [](const Order&) { throw std::runtime_error{"no stock"}; }, {.name = "stock"});
    app.on(name, [&](const Order&) { seen.add("ran"); });
    app.on(name, [](const Order&) { return Outcome::error("no mail"); }, {.name = "mail"});
    queue.publish(Order{1});
    EXPECT_EQ(app.run({.drain = true}), 0);

    const auto summary = "2 handlers failed on \"" + name + "\": stock: no stock; mail: no mail";
    EXPECT_THAT(seen.now(), ElementsAre("ran"));
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr(summary)));
    EXPECT_EQ(take(dead_letters, 1).at(0).dead_letter().value().reason, summary);
}

TEST_F(Handlers, ThatSucceededAreSkippedOnTheRetryIfNamed) {
    app.queue(name, {.retry = {.backoff = 10ms}});
    app.on(name, [&](const Order&) { seen.add("named"); }, {.name = "named"});
    app.on(name, [&](const Order&) { seen.add("unnamed"); });
    app.on(name,
           [](const Message& message) { return message.attempt() == 1 ? Outcome::error("once") : Outcome::ok(); });
    queue.publish(Order{1});
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("named", "unnamed", "unnamed"));
}

TEST_F(Handlers, NeverSeeABodyThatCannotBeDecoded) {
    app.queue(name);
    app.on(name, [&](const Order& order) { seen.add(std::to_string(order.id)); });
    queue.publish_all(Texts{R"({"id":1})", R"({"id":"secret"})", R"({"id":3})"});
    EXPECT_EQ(app.run({.drain = true}), 0);

    EXPECT_THAT(sorted(seen.now()), ElementsAre("1", "3"));
    const auto message = take(dead_letters, 1).at(0);
    EXPECT_EQ(message.body(), R"({"id":"secret"})");
    EXPECT_EQ(message.dead_letter().value().attempts, 1);
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr("$.id: expected integer")).Times(1));
    EXPECT_THAT(log.now(), testing::Each(testing::Not(HasSubstr("secret"))));
}

TEST_F(Handlers, RunOnlyOnTheChosenHandles) {
    for (const char* handle : {"a", "b", "c"}) add_busy_handle(handle);
    EXPECT_EQ(app.run({.handles = {"b"}, .drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("b"));
    EXPECT_EQ(app.run({.handles = {{"a", "b"}}, .drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("b", "a"));
}

TEST_F(Handlers, OfDifferentHandlesRunSideBySide) {
    for (const char* handle : {"a", "b"}) {
        add_busy_handle(handle);
        app.on(handle, [&](const Message&) { EXPECT_EQ(seen.await(2).size(), 2U); });
    }
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("a", "b"));
}

TEST_F(Handlers, MayBeRunFromThreadsOfTheUsersOwn) {
    for (const char* handle : {"a", "b"}) add_busy_handle(handle);
    {
        const std::jthread a{[&] { EXPECT_EQ(app.run({.handles = {"a"}, .drain = true}), 0); }};
        const std::jthread b{[&] { EXPECT_EQ(app.run({.handles = {"b"}, .drain = true}), 0); }};
    }
    EXPECT_THAT(sorted(seen.now()), ElementsAre("a", "b"));
}

TEST_F(Handlers, AreStoppedCleanlyWhenAnotherHandleFails) {
    add_busy_handle("patient");
    app.on("patient", [](const Message&, Context& context) {
        EXPECT_TRUE(eventually([&] { return context.stopping().stop_requested(); }));
    });
    app.queue(name, {.on_failure = millrace::OnFailure::stop}).publish("bad");
    app.on(name, [&](const Message&) {
        seen.await(1);
        throw std::runtime_error{"fatal"};
    });
    EXPECT_EQ(app.run(), 1);
    EXPECT_THAT(left_in(name + "patient"), IsEmpty());
}

TEST_F(Handlers, PassMessagesOnWithoutOurHeaders) {
    app.queue(name, {.retry = {.backoff = 10ms}});
    app.queue("out", {.destination = name + "out"});
    app.on(name, [](const Message& message, Context& context) {
        if (message.attempt() == 1) return Outcome::error("once");
        context.publish("out", message, {.headers = {{"hop", "2"}}});
        return Outcome::ok();
    });
    queue.publish("parcel", {.key = "k", .headers = {{"hop", "1"}, {"trace", "t"}}});
    EXPECT_EQ(app.run({.drain = true}), 0);

    const auto message = take(broker.queue(name + "out"), 1).at(0);
    EXPECT_EQ(message.body(), "parcel");
    EXPECT_EQ(message.key(), "k");
    EXPECT_EQ(message.attempt(), 1);
    EXPECT_EQ(message.headers(), (millrace::Headers{{"hop", "2"}, {"trace", "t"}}));
}

TEST_F(Handlers, OnDifferentBrokersFeedEachOther) {
    const auto elsewhere = "memory:" + name;
    app.queue("in", {.url = elsewhere}).publish_all(numbers(20));
    app.queue(name);
    app.queue("out", {.url = elsewhere});
    app.on("in", [&](const Message& message, Context& context) { context.publish(name, message); });
    app.on(name, [](const Message& message, Context& context) { context.publish("out", message); });
    app.on("out", [&](const std::string& body) { seen.add(body); });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_EQ(sorted(seen.now()), numbers(20));
}

}  // namespace
}  // namespace conformance
