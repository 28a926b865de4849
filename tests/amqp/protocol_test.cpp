// What needs no broker: the URL, the codec and the ledger of acks.

#include <gmock/gmock.h>

#include <random>

#include "drivers/amqp/assembler.hpp"
#include "drivers/amqp/driver.hpp"
#include "drivers/amqp/fields.hpp"
#include "drivers/amqp/properties.hpp"
#include "drivers/amqp/session.hpp"
#include "drivers/amqp/unsettled.hpp"
#include "support/errors.hpp"

namespace millrace::amqp {
namespace {

using namespace std::literals;
using support::fails_with;
using testing::ElementsAre;
using Verb = driver::Settlement::Verb;

/// The frames of one delivery, with its body in two parts.
std::string delivery(std::uint64_t tag, const driver::Record& record) {
    std::string method, header, frames;
    put(method, static_cast<std::uint32_t>(Method::basic_deliver));
    put_short_string(method, "consumer");
    put(method, tag, std::uint8_t{0});
    put_short_string(method, "exchange");
    put_short_string(method, record.routing_key);
    put(header, basic_class, std::uint16_t{0}, std::uint64_t{record.body.size()});
    put_properties(header, record, "", {});
    put_frame(frames, {Frame::Type::method, 1, method});
    put_frame(frames, {Frame::Type::header, 1, header});
    put_frame(frames, {Frame::Type::body, 1, record.body.substr(0, 1)});
    put_frame(frames, {Frame::Type::body, 1, record.body.substr(1)});
    return frames;
}

std::string two_deliveries() {
    const std::array headers{driver::Header{"text", "value"}, driver::Header{"list", "", "AA\0\0\0\3b\xffV"sv}};
    return delivery(1, {.body = "first", .key = "k", .id = "i", .routing_key = "r", .headers = headers}) +
           delivery(2, {.body = "second", .headers = std::span{headers}.first(1)});
}

/// Reads the input in pieces of this size, and writes each delivery as a line.
std::vector<std::string> assemble(std::string_view input, std::size_t piece) {
    std::vector<std::string> lines;
    Assembler assembler;
    std::string unused;
    for (std::size_t at = 0; at < input.size(); at += piece) {
        std::string_view rest = unused.append(input.substr(at, piece));
        while (const auto frame = take_frame(rest)) assembler.add(*frame);
        unused = std::string{rest};
        const auto batch = assembler.take(1);
        for (const auto& item : batch.items) {
            const auto& record = item.record;
            auto& line = lines.emplace_back(record.body);
            for (const auto part : {record.key, record.id, record.routing_key}) line.append(" ").append(part);
            for (const auto& header : record.headers) line.append(" ").append(header.value);
        }
    }
    return lines;
}

std::string text_of(std::string_view encoded) {
    Reader reader{encoded};
    return Field{reader}.text();
}

TEST(AmqpUrl, DefaultsToGuestAndTheRootVhost) {
    for (const auto* text : {"amqp:", "amqp://host", "amqp://host/", "amqp://a,b:5673/%2f"}) {
        const Settings settings{Url::parse(text)};
        EXPECT_THAT((std::array{settings.user, settings.password, settings.vhost}), ElementsAre("guest", "guest", "/"));
    }
    EXPECT_EQ(Settings{Url::parse("amqp://host/shop")}.vhost, "shop");
}

TEST(AmqpUrl, AFaultIsNamed) {
    for (const auto& [text, words] : {std::pair{"amqp:?queue_type=stream", "classic and quorum"},
                                      {"amqp:?heartbeat=soon", "whole seconds"},
                                      {"amqp:?max_message_size=0", "max_message_size"},
                                      {"amqp:?max_priority=256", "1 to 255"},
                                      {"amqp:?max_priority=5&queue_type=quorum", "needs queue_type=classic"},
                                      {"amqp:?ordered_prefetch=0", "1 to 65535"},
                                      {"amqp:?hartbeat=1", "heartbeat"},
                                      {"amqp:?ca_file=ca.pem", "needs TLS"},
                                      {"amqps:?key_file=a.key", "cert_file"},
                                      {"amqp://me:pw@/vhost", "names no host"},
                                      {"amqp:/host", "names no host"},
                                      {"amqp:?queue=%ff", "UTF-8"},
                                      {"amqp:host", "amqp://HOST"}}) {
        const auto url = Url::parse(text);
        EXPECT_THAT([&url] { make_driver(url); }, fails_with(ErrorCode::invalid_argument, words));
    }
}

TEST(AmqpFields, EveryKindOfNumberReadsAsText) {
    EXPECT_EQ(text_of("B\xff"), "255");
    EXPECT_EQ(text_of("s\xff\xfe"), "-2");
    EXPECT_EQ(text_of("u\xff\xfe"), "65534");
    EXPECT_EQ(text_of("i\xff\xff\xff\xff"), "4294967295");
    EXPECT_EQ(text_of("f\x3f\xc0\0\0"sv), "1.5");
    EXPECT_EQ(text_of("d\x3f\xb9\x99\x99\x99\x99\x99\x9a"), "0.1");
    EXPECT_EQ(text_of("D\3\xff\xff\xff\xfb"), "-0.005");
    EXPECT_EQ(text_of("T\xff\xff\xff\xff\xff\xff\xff\xff"), "18446744073709551615");
}

TEST(AmqpFields, DeepNestingIsCutShort) {
    std::string nested = "V";
    for (int depth = 0; depth < 5000; ++depth) {
        std::string outer = "A";
        put_long_string(outer, nested);
        nested = outer;
    }
    EXPECT_EQ(text_of(nested), std::string(32, '[') + "null" + std::string(32, ']'));
}

TEST(AmqpProperties, AValueThatDoesNotFitItsPropertyTravelsAsAHeader) {
    const std::string long_id(256, 'c');
    const std::array headers{driver::Header{driver::headers::priority, "-3"},
                             driver::Header{driver::headers::correlation_id, long_id}};
    EXPECT_THAT(assemble(delivery(1, {.body = "body", .headers = headers}), 64), ElementsAre("body    -3 " + long_id));
}

TEST(AmqpFrames, MayBeSplitAnywhere) {
    const auto input = two_deliveries();
    for (std::size_t piece = 1; piece <= input.size(); ++piece) {
        ASSERT_THAT(assemble(input, piece), ElementsAre("first k i r value [-1,null]", "second    value"));
    }
}

TEST(AmqpFrames, DamageIsAnErrorOrHarmless) {
    const auto intact = two_deliveries();
    std::minstd_rand random;
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
        auto input = intact;
        for (int faults = 0; faults <= round % 3; ++faults)
            input[random() % input.size()] = static_cast<char>(random());
        try {
            EXPECT_LE(assemble(input, input.size()).size(), 2);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
}

TEST(AmqpSession, RefusesAPeerThatSpeaksSomethingElse) {
    const Settings settings{Url::parse("amqp:")};
    for (const auto input : {"HTTP/1.1 400 Bad Request\r\n"sv, "\1\0\0\xff\xff\xff\xff\0"sv,
                             "\1\0\0\0\0\0\5\0\x0a\0\x0a\0\xce"sv, "\1\0\0\0\0\0\5\0\x0a\0\x29\0\xce"sv}) {
        Session session{settings};
        session.opened({});
        EXPECT_THAT([&] { session.receive(input, {}); }, fails_with(ErrorCode::unavailable, "AMQP"));
    }
}

TEST(AmqpAcks, AreJoinedOnlyOverASettledPrefix) {
    Unsettled unsettled;
    for (std::uint64_t tag = 1; tag <= 8; ++tag) unsettled.add(tag, 0);
    const auto settle = [&](std::initializer_list<std::pair<std::uint64_t, Verb>> tags) {
        std::vector<driver::Settlement> settlements;
        for (const auto& [tag, verb] : tags) settlements.push_back({{.sequence = tag}, verb});
        std::vector<Unsettled::Answer> answers;
        unsettled.settle(settlements, answers);
        return answers;
    };
    using Answer = Unsettled::Answer;
    constexpr auto ack = Verb::ack, release = Verb::release;
    EXPECT_THAT(settle({{5, ack}, {2, ack}, {1, ack}, {4, ack}}),
                ElementsAre(Answer{2, ack, true}, Answer{4, ack, false}, Answer{5, ack, false}));
    EXPECT_THAT(settle({{3, release}, {4, ack}, {6, ack}, {7, ack}, {9, ack}}),
                ElementsAre(Answer{3, release, false}, Answer{7, ack, true}));
    EXPECT_EQ(unsettled.size(), 1);
}

}  // namespace
}  // namespace millrace::amqp
