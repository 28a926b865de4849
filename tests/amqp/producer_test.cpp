#include "amqp/fixture.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

constexpr auto confirmed = std::nullopt;

TEST(Producer, ExactlyTheMisdirectedMessagesAreUnroutable) {
    const auto driver = open();
    const auto real = new_queue(), deleted = new_queue();
    prepare(*driver, real);
    prepare(*driver, deleted);
    Sender to_real{*driver, real, Declare::no}, to_deleted{*driver, deleted, Declare::no};
    Sender to_missing{*driver, new_queue(), Declare::no};
    to_deleted.publish_all({"while it exists"});
    plain({"delete_queue", deleted.name});

    std::vector<std::array<std::uint64_t, 3>> tickets(50);
    const Record twin{.body = "same"};
    for (auto& each : tickets) each = {to_real.send(twin), to_deleted.send(twin), to_missing.send(twin)};
    for (const auto& each : tickets) {
        EXPECT_EQ(to_real.outcome(each[0]), confirmed);
        EXPECT_THAT(to_deleted.outcome(each[1]), failed(ErrorCode::unroutable, false, deleted.name));
        EXPECT_THAT(to_missing.outcome(each[2]), failed(ErrorCode::unroutable, false));
    }
    EXPECT_EQ(ready(*driver, real), 50);
}

TEST(Producer, MakesAVanishedQueueAgainAndKeepsTheOrder) {
    const auto driver = open();
    const auto queue = new_queue();
    Sender sender{*driver, queue};
    sender.publish_all({"gone"});
    plain({"delete_queue", queue.name});
    sender.publish_all(numbers(500));
    EXPECT_EQ(ready(*driver, queue), 500);
    EXPECT_EQ(Receiver(*driver, queue).take(500), numbers(500));
}

TEST(Producer, ATopicNeedsNoGroupButItsExchange) {
    const auto driver = open();
    const auto topic = new_topic();
    Sender declaring{*driver, topic}, strict{*driver, topic, Declare::no};
    declaring.publish_all({"a"});
    strict.publish_all({"a"});
    plain({"delete_exchange", topic.name});
    EXPECT_THAT(strict.outcome(strict.send({.body = "b"})), failed(ErrorCode::unroutable, false, topic.name));
    // Its groups would get nothing from an exchange that a publisher made again.
    EXPECT_THAT(declaring.outcome(declaring.send({.body = "b"})), failed(ErrorCode::unroutable, false, topic.name));
    prepare(*driver, group_of(topic, "g"));
    EXPECT_NO_THROW(declaring.publish_all(numbers(100)));
}

TEST(Producer, ABadMessageFailsAlone) {
    const auto driver = open();
    const auto queue = new_queue();
    const std::string huge(prepare(*driver, queue).max_bytes + 1, 'x'), name(256, 'n'), value(140'000, 'v');
    const std::array long_name{Header{name, "v"}}, long_value{Header{"n", value}}, routing{Header{"CC", "v"}};
    // Only the broker can tell that this reply_to, in the native data, names nothing.
    const std::string bad_reply{
        "A\x02\x00\x15"
        "amq.rabbitmq.reply-to",
        25};
    const std::vector<std::pair<Record, ErrorCode>> faults{{{.body = huge}, ErrorCode::too_large},
                                                           {{.id = name}, ErrorCode::too_large},
                                                           {{.headers = long_name}, ErrorCode::too_large},
                                                           {{.headers = long_value}, ErrorCode::too_large},
                                                           {{.headers = routing}, ErrorCode::invalid_argument}};
    Sender sender{*driver, queue};
    std::vector<std::uint64_t> bad, good{sender.send({.body = "good"})};
    for (const auto& fault : faults) {
        bad.push_back(sender.send(fault.first));
        good.push_back(sender.send({.body = "good"}));
    }
    for (std::size_t i = 0; i < bad.size(); ++i) EXPECT_THAT(sender.outcome(bad[i]), failed(faults[i].second, false));
    for (const auto ticket : good) EXPECT_EQ(sender.outcome(ticket), confirmed);
    EXPECT_EQ(ready(*driver, queue), good.size());

    const std::array tickets{sender.send({}), sender.send({.native = bad_reply}), sender.send({})};
    EXPECT_EQ(sender.outcome(tickets[0]), confirmed);
    EXPECT_THAT(sender.outcome(tickets[1]), failed(ErrorCode::invalid_argument, false, "fast reply"));
    EXPECT_EQ(sender.outcome(tickets[2]), confirmed);
}

TEST(Producer, AFullQueueFailsTheMessage) {
    const auto driver = open();
    const auto queue = new_queue();
    plain({"declare_queue", queue.name, R"({"x-max-length": 1, "x-overflow": "reject-publish"})"});
    Sender sender{*driver, queue};
    sender.publish_all({"fits"});
    EXPECT_THAT(sender.outcome(sender.send({.body = "b"})), failed(ErrorCode::full, true));
}

TEST(Producer, ResendsInOrderAfterAReconnect) {
    support::Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url(), relay.port()));
    const auto queue = new_queue();
    Sender sender{*driver, queue};
    sender.publish_all({"first"});
    relay.freeze();
    std::uint64_t last = 0;
    for (const auto& body : numbers(200)) last = sender.send({.body = body});
    EXPECT_THAT(sender.outcome(sender.send({.body = "late"}, {}, 100ms)), failed(ErrorCode::timeout, true));
    relay.cut();
    relay.thaw();
    EXPECT_EQ(sender.outcome(last), confirmed);
    Receiver receiver{*driver, queue};
    receiver.take(1);
    EXPECT_EQ(receiver.take(200), numbers(200));
    EXPECT_EQ(receiver.untaken(), 0);
}

TEST(Producer, WhatWasNeverWrittenCannotArrive) {
    const auto driver = open(at_port(broker_url(), closed_port()));
    Sender sender{*driver, new_queue()};
    EXPECT_THAT(sender.outcome(sender.send({.body = "a"}, {}, 500ms)),
                failed(ErrorCode::unavailable, false, "refused"));
}

TEST(Producer, BodiesAtTheEdgesOfAFrameArriveWhole) {
    const auto driver = open();
    const auto queue = new_queue();
    const Words bodies{"", std::string(131'064, 'a'), std::string(131'065, 'b'), std::string(262'128, '\0'), ""};
    Sender{*driver, queue}.publish_all(bodies);
    EXPECT_TRUE(Receiver(*driver, queue).take(bodies.size()) == bodies);
}

}  // namespace
}  // namespace amqp_test
