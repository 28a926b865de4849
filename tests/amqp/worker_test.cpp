// Whole workers, on a broker whose settings have been changed under them.

#include "amqp/fixture.hpp"
#include "conformance/fixture.hpp"

namespace amqp_test {
namespace {

using conformance::eventually;

class Workers : public conformance::OnBroker {
protected:
    bool has_logged(std::string_view words) const {
        return std::ranges::any_of(log.now(), [&](const auto& line) { return line.find(words) != std::string::npos; });
    }

    conformance::Seen seen;
    App app = make_app();
};

TEST_F(Workers, HoldNothingWhileARetryWaitsPastTheAckTimeout) {
    const auto timeout = ack_timeout(1s);
    app.queue(name, {.retry = {.backoff = 3s}});
    app.on(name, [&](const Message& message) {
        seen.add(std::to_string(message.attempt()));
        return message.attempt() == 1 ? Outcome::error("later") : Outcome::ok();
    });
    const auto worker = app.start();
    queue.publish("a");
    seen.await(1);
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).in_flight == 0; }));
    EXPECT_THAT(seen.await(2), ElementsAre("1", "2"));
    EXPECT_EQ(worker.health().handles.at(0).reconnects, 0U);
    EXPECT_FALSE(has_logged("consumer_timeout"));
}

TEST_F(Workers, OutliveAHandlerThatRunsPastTheAckTimeoutAndNameTheSetting) {
    const auto timeout = ack_timeout(200ms);
    app.queue(name);
    app.on(name, [&](const Message& message) {
        if (seen.now().empty()) eventually([&] { return has_logged("consumer_timeout"); });
        seen.add(message.body());
    });
    const auto worker = app.start();
    queue.publish("slow");
    EXPECT_THAT(seen.await(2), ElementsAre("slow", "slow"));
    EXPECT_TRUE(has_logged("consumer_timeout"));
    EXPECT_TRUE(worker.health().live);
}

TEST_F(Workers, AckAndStopCleanlyWhileAnAlarmBlocksTheirPublishes) {
    queue.publish_all(numbers(100));
    const auto blocked = app.queue("out", {.url = url_with("publish_timeout=1s"), .destination = name + "-out"});
    app.queue(name, {.url = url_with("publish_timeout=1s")});
    app.on(name, [&](const Message& message) { seen.add(message.body()); });
    const auto alarm = memory_alarm();
    try {
        blocked.publish(std::string(8 << 20, 'x'));
        ADD_FAILURE() << "the publish was confirmed";
    } catch (const Error& error) {
        EXPECT_THAT(std::optional{error}, failed(ErrorCode::timeout, true, "blocked"));
    }
    auto worker = app.start({.grace = 5s});
    EXPECT_EQ(seen.await(100), numbers(100));
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(left_in(name), testing::IsEmpty());
}

}  // namespace
}  // namespace amqp_test
