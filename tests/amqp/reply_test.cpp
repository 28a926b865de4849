#include <millrace/millrace.hpp>

#include "amqp/fixture.hpp"
#include "support/errors.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

class Replies : public testing::Test {
protected:
    static bool exists(const std::string& name) {
        try {
            prepare(*open(), {.name = name}, Declare::no);
            return true;
        } catch (const Error& error) {
            if (error.code() != ErrorCode::not_found) throw;
            return false;
        }
    }

    /// The broker removes an exclusive queue a moment after its connection.
    static bool goes(const std::string& name) {
        for (const auto deadline = deadline_in(patience); std::chrono::steady_clock::now() < deadline;) {
            if (!exists(name)) return true;
        }
        return false;
    }

    const Address queue = new_queue(), callers{.kind = Address::Kind::replies};
};

TEST_F(Replies, ReachAPlainClientByItsOwnQueueOrDirectlyEvenAfterARetry) {
    App app{{.url = url_text()}};
    app.queue(queue.name, {.retry = {.backoff = 25ms}});
    app.on(queue.name, [](const Message& request, Context& context) {
        if (request.body() == "twice" && request.attempt() == 1) throw std::runtime_error{"once more"};
        context.reply("re: " + std::string{request.body()});
    });
    const auto worker = app.start();
    for (const auto* way : {"private", "direct"}) {
        EXPECT_EQ(plain({"call", queue.name, way, "once"}), "re: once c-1") << way;
        EXPECT_EQ(plain({"call", queue.name, way, "twice"}), "re: twice c-1") << way;
    }
}

TEST_F(Replies, ComeFromAPlainServerToAQueueThatGoesWithItsCaller) {
    auto server = start_plain({"serve", queue.name});
    std::string address;
    {
        const auto asked = connect(url_text()).queue(queue.name);
        EXPECT_EQ(asked.request<std::string>("hello", patience), "HELLO");
        address = server.line();
        EXPECT_TRUE(exists(address));
    }
    EXPECT_TRUE(goes(address));
}

TEST_F(Replies, ToACallerThatHasGoneAreConfirmedAndCreateNothing) {
    const auto driver = open();
    Receiver caller{*driver, callers, 10, Declare::no};
    Sender sender{*driver, callers};
    const auto present = caller->reply_address();
    for (const auto& gone : Words{queue.name, "amq.rabbitmq.reply-to", "amq.rabbitmq.reply-to.no.such"}) {
        const auto late = sender.send({.body = "late", .routing_key = gone});
        sender.publish({.body = "awaited", .routing_key = present});
        EXPECT_EQ(sender.outcome(late), std::nullopt) << gone;
        EXPECT_THAT(caller.take(1), ElementsAre("awaited"));
    }
    EXPECT_FALSE(exists(queue.name));
}

TEST_F(Replies, HaveANewQueueAfterALostConnection) {
    support::Relay relay{broker_port()};
    const auto driver = open(at_port(broker_url(), relay.port()));
    Receiver caller{*driver, callers};
    const auto first = caller->reply_address();
    relay.cut();
    caller.await_down();
    caller.await_up();
    Sender{*driver, callers}.publish({.body = "a", .routing_key = caller->reply_address()});
    EXPECT_THAT(caller.take(1), ElementsAre("a"));
    EXPECT_TRUE(goes(first));
}

}  // namespace
}  // namespace amqp_test
