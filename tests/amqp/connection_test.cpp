#include <thread>

#include "amqp/fixture.hpp"
#include "support/errors.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

using support::fails_with;
using support::Relay;

Url tls_url() { return Url::parse(brokers({"url", std::getenv("BROKER_NAME"), "tls"})); }

auto preparing(const Url& url) {
    return [url] { prepare(*open(url), new_queue()); };
}

TEST(Login, AWrongPasswordIsDeniedInTheBrokersWordsAndNeverShown) {
    auto url = broker_url();
    url.password = "sesame-42";
    const auto driver = open(url);
    EXPECT_THAT(preparing(url), fails_with(ErrorCode::denied, "ACCESS_REFUSED"));
    EXPECT_THAT([&] { Receiver(*driver, new_queue()); }, fails_with(ErrorCode::denied, "password"));
    Sender sender{*driver, new_queue()};
    const auto outcome = sender.outcome(sender.send({.body = "a"}));
    ASSERT_THAT(outcome, failed(ErrorCode::denied, false));
    EXPECT_THAT(outcome->what(), testing::Not(HasSubstr("sesame")));
}

TEST(Login, AWrongVhostIsDenied) {
    auto url = broker_url();
    url.path = "/nowhere";
    EXPECT_THAT(preparing(url), fails_with(ErrorCode::denied, "nowhere"));
}

TEST(Login, OnceItHasWorkedARefusalIsRetried) {
    const auto set_password = [](const std::string& password) {
        return R"(rabbit_auth_backend_internal:change_password(<<"guest">>, <<")" + password + R"(">>, <<"test">>).)";
    };
    Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url(), relay.port()));
    Receiver receiver{*driver, new_queue()};
    {
        const BrokerChange change{set_password("other"), set_password("guest")};
        relay.cut();
        while (!testing::Value(receiver.await_down().what(), HasSubstr("ACCESS_REFUSED"))) continue;
    }
    EXPECT_NO_THROW(receiver.await_up());
}

TEST(Hosts, ABrokerNeverReachedFailsAfterOnePass) {
    EXPECT_THAT(preparing(at_port(broker_url(), closed_port())), fails_with(ErrorCode::unavailable, "refused"));
}

TEST(Hosts, ADeadOneIsPassedOver) {
    auto first = std::make_unique<Relay>(broker_port());
    auto url = broker_url();
    url.hosts.insert(url.hosts.begin(), {{"127.0.0.1", closed_port()}, {"127.0.0.1", first->port()}});
    const auto driver = open(url);
    const auto queue = new_queue();
    Receiver receiver{*driver, queue};
    EXPECT_EQ(first->connections(), 1);
    first.reset();
    Sender{*driver, queue}.publish_all({"a"});
    EXPECT_THAT(receiver.take(1), ElementsAre("a"));
}

TEST(Tls, CarriesLargeMessagesWithAClientCertificate) {
    auto url = tls_url();
    const auto folder = brokers({"certs"});
    url.parameters.insert({{"cert_file", folder + "/client.pem"}, {"key_file", folder + "/client.key"}});
    const auto driver = open(url);
    const auto queue = new_queue();
    const Words bodies{"small", std::string(6'000'000, 'x'), "last"};
    Sender{*driver, queue}.publish_all(bodies);
    EXPECT_TRUE(Receiver(*driver, queue).take(3) == bodies);
}

TEST(Tls, ShowsTheClientCertificateToTheBroker) {
    auto url = tls_url();
    const auto folder = brokers({"certs"});
    url.parameters.insert({{"cert_file", folder + "/client.pem"}, {"key_file", folder + "/client.key"}});
    const auto driver = open(url);
    prepare(*driver, new_queue());
    EXPECT_THAT(brokers({"ctl", std::getenv("BROKER_NAME"), "list_connections", "peer_cert_subject", "--silent"}),
                HasSubstr("CN="));
}

TEST(Tls, RefusesAWrongHostNameAnUnknownAuthorityAndAMissingFile) {
    const auto good = tls_url();
    auto url = good;
    url.hosts[0].name = "127.0.0.1";
    EXPECT_THAT(preparing(url), fails_with(ErrorCode::denied, "mismatch"));
    url = good;
    url.parameters.erase("ca_file");
    EXPECT_THAT(preparing(url), fails_with(ErrorCode::denied, "certificate is not trusted"));
    url.parameters["ca_file"] = "/no/such.pem";
    EXPECT_THAT(preparing(url), fails_with(ErrorCode::invalid_argument, "/no/such.pem"));
}

TEST(Tls, TheWrongSchemeForAPortIsNamed) {
    const auto secure = tls_url();
    EXPECT_THAT(preparing(at_port(secure, broker_port())), fails_with(ErrorCode::unavailable, "speaks TLS"));
    EXPECT_THAT(preparing(at_port(broker_url(), *secure.hosts[0].port)), fails_with(ErrorCode::unavailable, "amqps:"));
}

TEST(Heartbeats, KeepAHeldDeliveryAndAnIdlePublisherAlive) {
    Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url({{"heartbeat", "1"}}), relay.port()));
    const auto queue = new_queue();
    Sender sender{*driver, queue};
    Receiver receiver{*driver, queue};
    sender.publish_all({"a"});
    const auto held = receiver.next();
    std::this_thread::sleep_for(4s);  // The broker gives up on a silent client within three heartbeats.
    receiver.settle(held);
    sender.publish_all({"b"});
    EXPECT_THAT(receiver.take(1), ElementsAre("b"));
    EXPECT_EQ(relay.connections(), 2);
}

TEST(Heartbeats, RevealAFrozenBroker) {
    Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url({{"heartbeat", "1"}}), relay.port()));
    const auto queue = new_queue();
    Receiver receiver{*driver, queue};
    relay.freeze();
    EXPECT_THAT(receiver.await_down().what(), HasSubstr("no heartbeat"));
    relay.thaw();
    Sender{*driver, queue}.publish_all(numbers(5));
    EXPECT_EQ(receiver.take(5), numbers(5));
}

TEST(Reconnecting, LeavesExactlyOneConsumerOnEachQueue) {
    Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url(), relay.port()));
    const std::array queues{new_queue(), new_queue(), new_queue()};
    std::list<Receiver> receivers;
    for (const auto& queue : queues) receivers.emplace_back(*driver, queue).probe();
    for (int cuts = 0; cuts < 4; ++cuts) {
        if (cuts == 1) relay.cut_next_after(20);
        relay.cut();
        for (auto& receiver : receivers) receiver.await_down();
        for (auto& receiver : receivers) receiver.await_up();
    }
    EXPECT_EQ(relay.connections(), 6);
    auto receiver = receivers.begin();
    for (const auto& queue : queues) {
        Sender{*driver, queue}.publish_all({"a"});
        EXPECT_THAT((receiver++)->take(1), ElementsAre("a"));
        EXPECT_EQ(plain({"consumers", queue.name}), "1");
    }
}

TEST(Alarm, FailsPublishesOnTimeWhileConsumingGoesOn) {
    const auto driver = open();
    const auto queue = new_queue();
    Sender sender{*driver, queue};
    sender.publish_all(numbers(100));
    {
        const auto alarm = memory_alarm();
        const std::string body(8 << 20, 'x');
        EXPECT_THAT(sender.outcome(sender.send({.body = body}, {}, 1s)), failed(ErrorCode::timeout, true, "blocked"));
        EXPECT_THAT(sender.outcome(sender.send({.body = "b"}, {}, 50ms)), failed(ErrorCode::timeout, false, "blocked"));
        EXPECT_NO_THROW(prepare(*driver, new_queue()));
        Receiver receiver{*driver, queue};
        EXPECT_EQ(receiver.take(100), numbers(100));
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
        EXPECT_EQ(ready(*driver, queue), 0);
    }
    EXPECT_NO_THROW(sender.publish_all({"afterwards"}));
}

}  // namespace
}  // namespace amqp_test
