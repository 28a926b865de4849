#include "amqp/fixture.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

class Ordered : public testing::TestWithParam<std::string> {
protected:
    Ordered() {
        queue.ordered = true;
        Sender{*direct, queue}.publish_all(bodies);
    }

    Words from(std::ptrdiff_t first) const { return {bodies.begin() + first, bodies.end()}; }

    const Words bodies = numbers(600);
    const Url url = broker_url({{"queue_type", GetParam()}});
    support::Relay relay{broker_port()};
    std::unique_ptr<Driver> direct = open(url), relayed = open(at_port(url, relay.port()));
    Address queue = new_queue();
};
INSTANTIATE_TEST_SUITE_P(, Ordered, testing::Values("classic", "quorum"), [](const auto& each) { return each.param; });

TEST_P(Ordered, OutlastsCrashesInQuickSuccessionWhateverTheWindows) {
    for (const std::uint32_t window : {500U, 4U, 100U, 1U}) {
        Receiver receiver{*relayed, queue, window};
        ASSERT_EQ(receiver.next().record.body, "0");
        receiver->window({});
        receiver.probe();
        relay.cut();
        receiver.await_down();
    }
    EXPECT_EQ(Receiver(*direct, queue).take(bodies.size()), bodies);
}

TEST_P(Ordered, OutlastsReleasesAndStopsWhileEarlierReturnsWait) {
    for (const std::uint32_t window : {200U, 3U}) {
        Receiver receiver{*direct, queue, window};
        receiver.take(5);
        const auto first = receiver.next();
        receiver.next();
        receiver.settle(first, Settlement::Verb::release);
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
    }
    EXPECT_EQ(Receiver(*direct, queue).take(bodies.size() - 10), from(10));
}

TEST_P(Ordered, KeepsToItsWindowAndGetsAReleasedMessageAgainFirst) {
    Receiver receiver{*direct, queue, 2};
    const auto first = receiver.next();
    receiver.next();
    EXPECT_EQ(receiver.untaken(), 0);
    receiver.settle(first, Settlement::Verb::release);
    EXPECT_THAT(receiver.take(2), ElementsAre("0", "2"));
    EXPECT_EQ(receiver.probe(), Backlog::some);
}

TEST_P(Ordered, WaitsForWhatTheBrokerStillHoldsForASilentConnection) {
    Receiver silent{*relayed, queue, 10};
    silent.next();
    relay.freeze();
    Receiver successor{*direct, queue};
    for (int i = 0; i < 5; ++i) EXPECT_EQ(successor.untaken(), 0);
    relay.cut();
    EXPECT_EQ(successor.take(bodies.size()), bodies);
    relay.thaw();
}

TEST_P(Ordered, JoinsAConsumerThatProvesToBeAlive) {
    Receiver other{*direct, {.name = queue.name}, 1};
    other.next();
    const auto impatient = open(broker_url({{"heartbeat", "0"}}));
    EXPECT_THAT(Receiver(*impatient, queue).take(1), ElementsAre("1"));
}

}  // namespace
}  // namespace amqp_test
