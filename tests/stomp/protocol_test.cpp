// Frames, headers and names, with no broker.

#include <gmock/gmock.h>

#include "drivers/stomp/message.hpp"
#include "drivers/stomp/settings.hpp"
#include "drivers/stomp/subscription.hpp"
#include "support/errors.hpp"

namespace millrace::stomp {
namespace {

using namespace std::literals;
using support::fails_with;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = driver::Address::Kind;

/// Each frame as "COMMAND|a|BODY", where a is the value of that header.
std::vector<std::string> parse(std::string_view bytes, std::size_t step, Parser::Limits limits = {}) {
    Parser parser{limits};
    std::vector<std::string> frames;
    std::string buffer;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
        buffer += bytes.substr(at, step);
        std::string_view input = buffer;
        while (const auto* frame = parser.next(input)) {
            frames.push_back(std::string{frame->command} + '|' + std::string{frame->field("a")} + '|' +
                             std::string{frame->body});
        }
        buffer.erase(0, buffer.size() - input.size());
    }
    return frames;
}

constexpr auto stream =
    "\n\r\nMESSAGE\na: 1 \na:2\n\n😀\0\n\n"
    "MESSAGE\r\ncontent-length:3\r\na:x:y\r\n\r\n\0\n\0\0"
    "MESSAGE\ncontent-length:0\n\n\0\r\n"
    "RECEIPT\n\n\0"sv;

TEST(Frames, AreTheSameHoweverTheyAreSplit) {
    for (std::size_t step = 1; step <= stream.size(); ++step) {
        EXPECT_THAT(parse(stream, step),
                    ElementsAre("MESSAGE| 1 |😀", "MESSAGE|x:y|\0\n\0"s, "MESSAGE||", "RECEIPT||"));
    }
}

TEST(Frames, ThatAreCutShortAreNeverGiven) {
    const auto whole = "MESSAGE\ncontent-length:2\n\n\0\0\0"sv;
    for (std::size_t size = 0; size < whole.size(); ++size)
        EXPECT_THAT(parse(whole.substr(0, size), 1), testing::IsEmpty());
}

TEST(Frames, ThatAreMalformedOrTooLargeAreRefusedBeforeTheyEnd) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"MESSAGE\na:" + std::string(64, 'x'), "of headers"},
        {"MESSAGE\na:\nb:\nc:\n", "2 headers"},
        {"MESSAGE\n\n123456789", "a body of more than"},
        {"MESSAGE\ncontent-length:18446744073709551615\n\n", "a body of more than"},
        {"MESSAGE\ncontent-length:-1\n\n", "not a number"},
        {"MESSAGE\ncontent-length:1\n\nab", "longer than its content-length"},
        {"MESSAGE\nword\n\n", "no colon"},
        {"\x15\x03\x03", "not a frame"},
    };
    for (const auto& each : cases) {
        for (const std::size_t step : {1, 1000}) {
            const auto read = [&] { parse(each.first, step, {.head_bytes = 64, .fields = 2, .body_bytes = 8}); };
            EXPECT_THAT(read, fails_with(ErrorCode::unavailable, each.second));
        }
    }
}

TEST(Frames, AreReadOnceHoweverSmallThePieces) {
    // Searching from the start for each byte would outlast the test's timeout.
    const std::string text(8'000'000, 'x');
    EXPECT_EQ(parse("MESSAGE\nb:" + text + "\n\n" + text + '\0', 4).size(), 1U);
}

TEST(Escapes, RoundTripAndKeepWhatIsUnknown) {
    EXPECT_EQ(escape("a:b\\c\r\n"), R"(a\cb\\c\r\n)");
    std::string text;
    append_unescaped(text, R"(a\cb\\c\r\n\t\)");
    EXPECT_EQ(text, "a:b\\c\r\n\\t\\");
}

TEST(Copies, KeepWhatAForeignMessageMeansAndShedTheRest) {
    auto input =
        "MESSAGE\nmessage-id:ID\\c1\nack:7\nexpires:99\ntimestamp:5\nredelivered:true\nscheduledJobId:j\nJMSXUserID:u\n"
        "AMQ_SCHEDULED_REPEAT:9\npriority:7\ntype:T\nreply-to:/queue/r\ncorrelation-id:c\nmine:1\n\ntext\0"sv;
    Parser parser;
    Arena arena{0};
    Names names;
    const auto incoming = MessageReader{}.read(*parser.next(input), arena, names);
    EXPECT_EQ(incoming.timestamp, Timestamp{5ms});
    std::string copy;
    put_message(copy, {.record = incoming.record}, false);
    EXPECT_EQ(
        copy,
        "persistent:true\ntype:T\nmillrace-id:ID\\c1\npriority:7\nreply-to:/queue/r\ncorrelation-id:c\nmine:1\n\ntext\0"s);
}

TEST(Copies, OfJavaTextAreWrittenAsItCameThoughHandlersSeeUtf8) {
    for (const auto& [wire, shown] : {std::pair{"é\xED\xA0\xBD\xED\xB8\x80\xC0\x80."sv, "é😀\0."sv},
                                      std::pair{"😀"sv, "😀"sv}, std::pair{"\xED\xA0\xBD"sv, "\xED\xA0\xBD"sv}}) {
        Arena arena{0};
        Names names;
        const auto record = MessageReader{}.read({"MESSAGE", {}, wire}, arena, names).record;
        EXPECT_EQ(record.body, shown);
        std::string copy;
        put_message(copy, {.record = record}, false);
        EXPECT_EQ(copy, "persistent:true\n\n" + std::string{wire} + '\0');
    }
}

TEST(Subscriptions, NeverAckAMessageThatAnotherClaimedTheIdOf) {
    struct Recorder final : driver::Inbox {
        void link(const Error* /*down*/) noexcept override {}
        void deliver(driver::Batch batch) noexcept override {
            for (const auto& item : batch.items) tokens.push_back(item.token);
        }
        void lost(driver::Token /*first*/, driver::Token /*last*/) noexcept override {}
        void probed(std::uint64_t /*ticket*/, driver::Backlog /*backlog*/) noexcept override {}
        std::vector<driver::Token> tokens;
    } inbox;
    std::string out;
    const Destination queue{.name = "q"};
    Subscription subscription{out, queue, Reading::shared, 1, inbox};
    net::Orders orders{.window = {.messages = 2}};
    const auto hear = [&](std::string_view id, std::string_view body) {
        subscription.hear({"MESSAGE", {{"subscription", id}, {"message-id", "it's"}, {"ack", body}}, body}, 0);
        subscription.step(orders, {});
    };
    hear("1", "marker");
    hear("2", "owner");
    hear("2", "claimant");
    orders.settlements = {{inbox.tokens.at(0), driver::Settlement::Verb::release}};
    subscription.step(orders, {});
    ASSERT_THAT(out, HasSubstr("selector:JMSMessageID IN ('it''s')"));
    orders.settlements = {{inbox.tokens.at(1)}};
    hear("3", "owner");
    EXPECT_THAT(out, testing::Not(HasSubstr("ACK")));
}

std::string place(const driver::Address& address, const std::string& url = "stomp://h") {
    return Settings{Url::parse(url)}.destination_of(address).describe();
}

TEST(Names, MapToQueuesAndVirtualTopics) {
    EXPECT_EQ(place({.name = "a.b"}), R"(queue "a.b")");
    EXPECT_EQ(place({.name = "/queue/a.dead"}), R"(queue "a.dead")");
    EXPECT_EQ(place({.name = "/topic/a.g.dead", .dead_letters = true}), R"(queue "a.g.dead")");
    EXPECT_EQ(place({Kind::topic, "a"}), R"(topic "VirtualTopic.a")");
    EXPECT_EQ(place({Kind::topic, "/topic/a"}), R"(topic "a")");
    EXPECT_EQ(place({Kind::group, "a.b", "g.h"}), R"(queue "Consumer.g%2Eh.VirtualTopic.a.b")");
    EXPECT_EQ(place({Kind::group, "/topic/VirtualTopic.a", "g"}), R"(queue "Consumer.g.VirtualTopic.a")");
    EXPECT_EQ(place({Kind::group, "a", "g"}, "stomp://h?queue=theirs"), R"(queue "theirs")");
    EXPECT_THAT(place({Kind::group, "/topic/a", "g"}), HasSubstr("durable subscription"));
}

TEST(Names, ThatActiveMqWouldReadAsSomethingElseAreRefused) {
    for (const std::string name : {"a,b", "a.*", "a.>", "a?consumer.exclusive=true", " a", "a. b", "a..b", "a.",
                                   "topic://a", "/queue/", "ActiveMQ.Scheduler.Management"}) {
        EXPECT_THAT([&] { place({.name = name}); }, fails_with(ErrorCode::invalid_argument)) << name;
        EXPECT_THAT(([&] { place({Kind::group, "a", name == "/queue/" ? "" : name}); }),
                    fails_with(ErrorCode::invalid_argument));
    }
    EXPECT_THAT([] { place({.name = "/topic/a"}); }, fails_with(ErrorCode::invalid_argument, "as a topic"));
}

TEST(Urls, ThatCannotWorkAreRefused) {
    for (const auto* url :
         {"stomp://h/path", "stomp://h?jms_type=map", "stomp://h?heartbeat=1ms", "stomp://u:a%0Ab@h",
          "stomp://h?max_message_size=0", "stomp://h?transaction_size=0", "stomp://h?queue_type=quorum"}) {
        EXPECT_THAT([&] { Settings{Url::parse(url)}; }, fails_with(ErrorCode::invalid_argument, "bad URL")) << url;
    }
}

}  // namespace
}  // namespace millrace::stomp
