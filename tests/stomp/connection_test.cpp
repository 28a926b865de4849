#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::ErrorCode;
using support::fails_with;
using testing::ElementsAre;

using Connections = OnBroker;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
}

TEST_F(Connections, MoveOnFromADeadHost) {
    const auto dead = url_of(support::Relay{1});
    millrace::connect(dead + ",127.0.0.1:" + std::to_string(port_of(url))).queue(name).publish("x");
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("x"));
}

TEST_F(Connections, LogInWithAPasswordThatLooksEscaped) {
    const auto odd = millrace::connect(replaced(url_of("guarded"), "guest:guest", "odd:a%3Ab%5Cnc")).queue(name);
    odd.publish("x");
    EXPECT_THAT(take_bodies(odd, 1), ElementsAre("x"));
}

TEST_F(Connections, AreDeniedWhatTheUserMayNotTouch) {
    const auto secret = millrace::connect(url_of("guarded")).queue("secret." + name);
    const auto error = failure_of([&] { secret.publish("x"); });
    EXPECT_EQ(error.code(), ErrorCode::denied) << error.what();
    EXPECT_FALSE(error.may_arrive());
    EXPECT_THAT([&] { secret.receive(1, a_moment); }, fails_with(ErrorCode::denied, "not authorized"));
}

TEST_F(Connections, UseTlsAndCheckThePeer) {
    const auto secure = url_of("tls");
    const auto own = millrace::connect(secure).queue(name);
    own.publish_all(numbers(200));
    EXPECT_EQ(take_bodies(own, 200), numbers(200));
    for (const auto& wrong : {replaced(secure, "localhost", "127.0.0.1"), secure.substr(0, secure.find('?'))}) {
        EXPECT_THAT([&] { millrace::connect(wrong).queue(name).publish("x"); },
                    fails_with(ErrorCode::denied, "certificate"));
    }
}

TEST_F(Connections, ShowAClientCertificateToABrokerThatDemandsOne) {
    const auto secure = url_of("tls");
    const auto port = port_of(secure);
    const auto mutual = replaced(secure, ':' + std::to_string(port), ':' + std::to_string(port + 1));
    EXPECT_THAT([&] { millrace::connect(mutual).queue(name).publish("x"); }, testing::Throws<millrace::Error>());

    const auto authority = secure.substr(secure.find('=') + 1);
    const auto own = millrace::connect(mutual + "&cert_file=" + replaced(authority, "ca.pem", "client.pem") +
                                       "&key_file=" + replaced(authority, "ca.pem", "client.key"))
                         .queue(name);
    own.publish("y");
    EXPECT_THAT(take_bodies(own, 1), ElementsAre("y"));
}

TEST_F(Connections, FailOverWhenTheHostInUseGoes) {
    std::optional<support::Relay> first{port_of(url)};
    const support::Relay second{port_of(url)};
    Seen seen;
    auto app = make_app();
    const auto own = app.queue(name, {.url = url_of(*first) + ",127.0.0.1:" + std::to_string(second.port())});
    app.on(name, [&](const millrace::Message& message) { seen.add(message.body()); });
    const auto worker = app.start();
    own.publish("before");
    seen.await(1);
    EXPECT_EQ(second.connections(), 0);
    first.reset();
    own.publish("after");
    EXPECT_TRUE(eventually([&] { return seen.now().back() == "after"; }));
}

TEST_F(Connections, OutlastAnIdleSpellAndLeaveASilentBroker) {
    support::Relay relay{port_of(url)};
    const auto own = millrace::connect(url_of(relay) + "?heartbeat=500ms&publish_timeout=2s").queue(name);
    queue.publish("x");
    const auto held = receive(own, 1);
    const auto connections = relay.connections();
    std::this_thread::sleep_for(3500ms);
    EXPECT_EQ(relay.connections(), connections);

    relay.freeze();
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("x")) << "the broker gives up on us";
    EXPECT_TRUE(eventually([&] { return error_of([&] { own.receive(1, 0s); }) == ErrorCode::unavailable; }));
    relay.thaw();
}

}  // namespace
}  // namespace conformance
