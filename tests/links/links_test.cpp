// Links that are cut or frozen, on the brokers whose client libraries keep the sockets.

#include <thread>

#include "conformance/fixture.hpp"
#include "support/relay.hpp"

namespace {

using namespace conformance;
using testing::Each;
using testing::Field;

class Links : public OnBroker {
protected:
    Links() {
        if (url.starts_with("kafka:")) {
            // Kafka tells its clients where to connect. This listener names the port after its own.
            const auto listener = port_in(url) + 8;
            relay.emplace(listener, listener + 1);
            relayed = "kafka://127.0.0.1:" + std::to_string(relay->port());
        } else {
            relay.emplace(port_in(url));
            relayed = "sqs://us-east-1?poll_wait=1s&endpoint=http://127.0.0.1:" + std::to_string(relay->port());
        }
    }

    static std::uint16_t port_in(const std::string& text) {
        return static_cast<std::uint16_t>(std::stoi(text.substr(text.rfind(':') + 1)));
    }

    /// Notes each body in `seen`.
    millrace::Queue add_handle(const std::string& handle) {
        const auto added = app.queue(handle, {.url = relayed});
        app.on(handle, [this](const millrace::Message& message) { seen.add(message.body()); });
        return added;
    }

    std::optional<support::Relay> relay;
    std::string relayed;
    Seen seen;
    millrace::App app = make_app();
};

TEST_F(Links, ThatAreCutAgainAndAgainLeaveEveryHandleConsumingOnce) {
    const auto handles = numbers(3);
    for (const auto& handle : handles) add_handle(name + handle);
    auto worker = app.start();
    const auto is_ready = [&] { return worker.health().ready; };
    ASSERT_TRUE(eventually(is_ready));
    for (int cut = 0; cut < 5; ++cut) {
        const int before = relay->connections();
        if (cut == 2) relay->cut_next_after(10);
        relay->cut();
        ASSERT_TRUE(eventually([&] { return relay->connections() > before + 1; }));
    }
    std::this_thread::sleep_for(1s);  // A poll that was cut lives on at SQS, and would hide a message for a while.
    ASSERT_TRUE(eventually(is_ready));

    for (const auto& handle : handles) broker.queue(name + handle).publish(handle);
    seen.await(handles.size());
    worker.stop();
    EXPECT_EQ(worker.wait(), 0) << testing::PrintToString(log.now());
    EXPECT_EQ(sorted(seen.now()), handles);
}

using Slowly = Links;

TEST_F(Slowly, AFrozenBrokerIsNoticedAndTheWorkGoesOnOnceItThaws) {
    add_handle(name);
    auto worker = app.start();
    ASSERT_TRUE(eventually([&] { return worker.health().ready; }));
    relay->freeze();
    EXPECT_TRUE(eventually([&] { return !worker.health().ready; }));
    EXPECT_TRUE(worker.health().live);
    relay->thaw();
    EXPECT_TRUE(eventually([&] { return worker.health().ready; }));
    queue.publish_all(numbers(5));
    EXPECT_EQ(sorted(seen.await(5)), numbers(5));
}

TEST_F(Slowly, ALongHandlerAndAnIdlePublisherKeepTheirLinks) {
    const auto own = add_handle(name);
    app.on(name, [&](const millrace::Message& message) {
        if (message.body() == "0") std::this_thread::sleep_for(25s);  // Past every default session and lease.
    });
    auto worker = app.start();
    own.publish("0");
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).handled == 1; }));
    own.publish("1");
    EXPECT_EQ(seen.await(2), numbers(2));
    EXPECT_THAT(worker.health().handles, Each(Field(&millrace::HandleHealth::reconnects, 0U)));
}

}  // namespace
