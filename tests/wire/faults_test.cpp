// Whole workers under faults, on the brokers whose protocols Millrace speaks itself.

#include <atomic>
#include <thread>

#include "conformance/fixture.hpp"
#include "support/process.hpp"
#include "support/relay.hpp"

namespace {

using namespace conformance;
using millrace::Context;
using millrace::Message;
using std::chrono::steady_clock;
using testing::ElementsAre;
using testing::IsEmpty;

struct Order {
    int id = 0;
};
MILLRACE_FIELDS(Order, id)

class Faults : public OnBroker {
protected:
    std::string relayed() const {
        const auto port = std::to_string(parsed.hosts.at(0).port.value());
        return std::string{url}.replace(url.find(':' + port) + 1, port.size(), std::to_string(relay.port()));
    }

    /// Publishes this many, one each `gap`, behind one whose delay is longer than the test.
    void expect_timely(int count, millrace::Duration gap, millrace::Duration delay) {
        std::vector<std::atomic<steady_clock::time_point>> sent(count);
        app.queue(name);
        app.on(name, [&](int index) {
            EXPECT_GE(steady_clock::now() - sent.at(index).load(), delay);
            seen.add(std::to_string(index));
        });
        const auto worker = app.start();
        queue.publish(count, {.delay = 1h});
        for (int index = 0; index < count; ++index) {
            sent[index] = steady_clock::now();
            queue.publish(index, {.delay = delay});
            std::this_thread::sleep_for(gap);
        }
        EXPECT_EQ(sorted(seen.await(count)), numbers(count));
    }

    const millrace::Url parsed = millrace::Url::parse(url);
    support::Relay relay{parsed.hosts.at(0).port.value()};
    Seen seen;
    millrace::App app = make_app();
};

TEST_F(Faults, LinksThatAreCutAgainAndAgainLeaveEveryHandleConsumingOnce) {
    const auto handles = numbers(3);
    for (const auto& handle : handles) {
        app.queue(name + handle, {.url = relayed()});
        app.on(name + handle, [&](const Message& message) { seen.add(message.body()); });
    }
    auto worker = app.start();
    for (std::uint64_t cuts = 0; cuts <= 5; ++cuts) {
        ASSERT_TRUE(eventually([&] {
            const auto is_back = [&](const auto& handle) { return handle.connected && handle.reconnects >= cuts; };
            return std::ranges::all_of(worker.health().handles, is_back);
        }));
        if (cuts == 2) relay.cut_next_after(10);
        if (cuts < 5) relay.cut();
    }
    for (const auto& handle : handles) broker.queue(name + handle).publish(handle);
    seen.await(handles.size());
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_EQ(sorted(seen.now()), handles);
}

TEST_F(Faults, AHandlerThatFinishesAfterAReconnectAcksNothingAndBreaksNothing) {
    Gate first, others;
    app.queue(name, {.url = relayed(), .concurrency = 3});
    app.on(name, [&](const Message& message) {
        const bool is_first = seen.now().empty();
        seen.add(message.body());
        (is_first ? first : others).wait();
    });
    auto worker = app.start();
    queue.publish("a");
    seen.await(1);
    relay.cut();
    seen.await(2);
    queue.publish("b");
    ASSERT_THAT(seen.await(3), ElementsAre("a", "a", "b"));

    first.open();
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).busy_slots == 2; }));
    std::this_thread::sleep_for(a_moment);
    EXPECT_EQ(worker.health().handles.at(0).reconnects, 1U);

    // To the broker, this is the worker's death. Had the stale ack been sent, it would have removed "a".
    worker.pause(name);
    relay.freeze();
    relay.cut();
    EXPECT_THAT(sorted(take_bodies(queue, 2)), ElementsAre("a", "b"));
    relay.thaw();
    others.open();
}

TEST_F(Faults, AForeignMessageNeedsNoHeaderOfOursAndABrokenOneIsADeadLetterOnce) {
    app.queue(name);
    app.on(name, [&](const Order& order) { seen.add(std::to_string(order.id)); });
    auto worker = app.start();
    ASSERT_TRUE(eventually([&] { return worker.health().ready; }));
    const std::string broken = R"({"id": é)";
    support::Process{{MILLRACE_PYTHON, MILLRACE_TESTS "/" + parsed.scheme + "/plain_client.py",
                      url.substr(0, url.find('?')), "send_bare", name, R"({"id": 1})", broken, R"({"id": 3})"}}
        .line();
    EXPECT_THAT(seen.await(2), ElementsAre("1", "3"));
    EXPECT_THAT(take_bodies(dead_letters, 1), ElementsAre(broken));
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(left_in(name), IsEmpty());
    EXPECT_THAT(left_in(name + ".dead"), IsEmpty());
}

TEST_F(Faults, AStreamOfDelayedMessagesAllPassALongDelayAndNoneIsEarly) { expect_timely(30, 40ms, 200ms); }

using AtLength = Faults;

TEST_F(AtLength, AStreamOfDelayedMessagesAllPassALongDelayAndNoneIsEarly) { expect_timely(30, 1s, 2s); }

TEST_F(AtLength, SixteenThreadsAckAndPublishFiftyThousandOnOneLink) {
    const auto bodies = numbers(50'000);
    queue.publish_all(bodies);
    app.queue(name, {.concurrency = 16});
    app.queue("next", {.destination = name + "-next"});
    app.on(name, [](const Message& message, Context& context) { context.publish("next", message.body()); });
    app.on("next", [&](const Message& message) { seen.add(message.body()); });
    auto worker = app.start();
    for (std::size_t count = 5000; count <= bodies.size(); count += 5000) ASSERT_GE(seen.await(count).size(), count);
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_TRUE(sorted(seen.now()) == bodies);
    EXPECT_THAT(worker.health().handles, testing::Each(testing::Field(&millrace::HandleHealth::reconnects, 0U)));
    EXPECT_THAT(left_in(name), IsEmpty());
}

}  // namespace
