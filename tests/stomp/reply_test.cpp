#include "stomp/fixture.hpp"
#include "support/bare.hpp"

namespace conformance {
namespace {

using millrace::driver::Address;

class Replies : public OnBroker {
protected:
    std::unique_ptr<millrace::driver::Driver> open(const std::string& at) const {
        return millrace::driver::open(millrace::Url::parse(at));
    }

    millrace::App echo_app(const std::string& at) {
        auto app = make_app();
        app.queue(name, {.url = at, .retry = {.backoff = 25ms}});
        app.on(name, [](const millrace::Message& request, millrace::Context& context) {
            if (request.body() == "twice" && request.attempt() == 1) throw std::runtime_error{"once more"};
            context.reply("re: " + std::string{request.body()});
        });
        return app;
    }

    const Address callers{.kind = Address::Kind::replies};
};

TEST_F(Replies, ReachAPlainClientEvenAfterARetry) {
    auto app = echo_app(url);
    const auto worker = app.start();
    EXPECT_EQ(plain({"call", name, "/temp-queue/mine", "once"}).line(), "re: once c:1");
    EXPECT_EQ(plain({"call", name, "/temp-topic/mine", "twice"}).line(), "re: twice c:1");
}

TEST_F(Replies, ComeFromAPlainServerToAQueueThatGoesWithItsCaller) {
    auto server = plain({"serve", name});
    std::string address;
    {
        const auto asked = millrace::connect(url_with("heartbeat=5")).queue(name);
        EXPECT_EQ(asked.request<std::string>("hello", patience), "HELLO");
        address = server.line();
        EXPECT_EQ(plain({"exists", address}).line(), "True");
    }
    EXPECT_TRUE(eventually([&] { return plain({"exists", address}).line() == "False"; }));
}

TEST_F(Replies, GoToANamedQueueOnlyIfTheUrlAllowsItToBeCreated) {
    const auto driver = open(url);
    bare::Sender sender{*driver, callers};
    const auto answers = "/queue/" + name + "answers";
    EXPECT_THAT(sender.outcome(sender.send({.body = "refused", .routing_key = answers})),
                bare::failed(millrace::ErrorCode::unsupported, false, "named_replies=true"));

    auto app = echo_app(url_with("named_replies=true"));
    const auto worker = app.start();
    EXPECT_EQ(plain({"call", name, answers, "once"}).line(), "re: once c:1");
}

TEST_F(Replies, ToACallerThatHasGoneAreConfirmedAndGoNowhere) {
    support::Relay relay{port_of(url)};
    const auto driver = open(url_of(relay));
    bare::Receiver caller{*driver, callers};
    const auto first = caller->reply_address();
    relay.cut();
    caller.await_down();
    caller.await_up();

    bare::Sender sender{*driver, callers};
    const auto present = caller->reply_address();
    for (const auto& gone : Texts{first, name, "/temp-queue/a", first + ",/queue/" + name, present + "\nkey:value"}) {
        const auto late = sender.send({.body = "late", .routing_key = gone});
        sender.publish({.body = "awaited", .routing_key = present});
        EXPECT_EQ(sender.outcome(late), std::nullopt) << gone;
        EXPECT_THAT(caller.take(1), testing::ElementsAre("awaited"));
    }
    EXPECT_THAT(left_in(name), testing::IsEmpty());
    EXPECT_EQ(relay.connections(), 3);
}

}  // namespace
}  // namespace conformance
