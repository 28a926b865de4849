#include <millrace/json.hpp>

#include <gmock/gmock.h>

#include <map>
#include <thread>

#include "json/expect.hpp"

namespace {

using millrace::from_json;
using millrace::is_json;
using millrace::Json;
using millrace::to_json;
using millrace::detail::JsonDocument;
using millrace::detail::read_json;
using support::decode_error;
using support::encode_error;

static_assert(std::is_trivially_copyable_v<millrace::detail::JsonView>);

std::string nested(std::size_t levels) { return std::string(levels, '[') + "1" + std::string(levels, ']'); }

TEST(JsonText, EscapesAtEveryPosition) {
    const std::map<std::string, std::string> escapes{{"\"", "\\\""},      {"\\", "\\\\"}, {"\n", "\\n"},
                                                     {"\x1f", "\\u001f"}, {"é", "é"},     {{'\0'}, "\\u0000"}};
    for (const auto& [plain, escaped] : escapes) {
        for (std::size_t before = 0; before < 35; ++before) {
            for (const std::size_t after : {0, 1, 15, 16, 1100}) {
                const auto between = [&](const std::string& middle) {
                    return std::string(before, 'a') + middle + std::string(after, 'z');
                };
                ASSERT_EQ(to_json(between(plain)), '"' + between(escaped) + '"');
            }
        }
    }
}

TEST(JsonText, MustBeUtf8) {
    for (const std::string bad : {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "long enough for a whole block \x80"}) {
        EXPECT_FALSE(millrace::is_utf8(bad));
        EXPECT_EQ(encode_error(bad), "$: the string is not UTF-8");
        EXPECT_EQ(decode_error<std::string>('"' + bad + '"'), "$: invalid JSON: the text is not UTF-8");
    }
    EXPECT_TRUE(millrace::is_utf8({}));
    EXPECT_EQ(from_json<std::string>(R"("\ud83d\ude00")"), "😀");
}

TEST(JsonText, MustBeOneWholeValue) {
    for (const auto* bad : {"", " ", "{", "[1,]", "1 2", "{} x", "tru", "NaN", "01", "{'a':1}", R"("\ud800")"}) {
        EXPECT_FALSE(is_json(bad)) << bad;
        EXPECT_THAT(decode_error<Json>(bad), testing::StartsWith("$: invalid JSON: ")) << bad;
    }
    EXPECT_FALSE(is_json({}));
}

TEST(JsonText, IsNeverCompletedByAnEarlierLongerText) {
    for (const std::string_view whole : {R"({"a":[true,"x",1.5]})", "false", R"("text")"}) {
        for (std::size_t size = 0; size < whole.size(); ++size) {
            ASSERT_TRUE(is_json(whole));
            EXPECT_FALSE(is_json(whole.substr(0, size))) << whole.substr(0, size);
        }
    }
    EXPECT_EQ(from_json<int>("1234"), 1234);
    EXPECT_EQ(from_json<int>("12"), 12);
}

TEST(JsonText, MayStartWithAByteOrderMark) { EXPECT_EQ(from_json<int>("\xEF\xBB\xBF 3.0\r\n"), 3); }

TEST(JsonText, HasOneNestingLimitBothWays) {
    const auto deepest = Json::parse(nested(256));
    EXPECT_EQ(deepest.dump(), nested(256));
    EXPECT_EQ(encode_error(Json::array({deepest})), "$: nested more than 256 levels deep");
    EXPECT_FALSE(is_json(nested(257)));
    EXPECT_EQ(decode_error<Json>(nested(1'000'000)), "$: nested more than 256 levels deep");
}

TEST(JsonText, CanBeDecodedWhileItsThreadEnds) {
    struct Farewell {
        int* result;
        ~Farewell() { *result = is_json("[2]") ? 2 : 0; }
    };
    int result = 0;
    std::thread([&] {
        thread_local const Farewell farewell{&result};
        result = from_json<int>("1");
    }).join();
    EXPECT_EQ(result, 2);
}

TEST(JsonDocument, ReadsAPayloadFromItsEnvelope) {
    JsonDocument document;
    document.parse(R"( {"event": "old", "event": "paid", "payload": [1, 2], "version": null} )");
    const auto root = document.root();
    EXPECT_EQ(root.find("event").value().as_string(), "paid");
    EXPECT_TRUE(root.find("version").value().is_null());
    EXPECT_FALSE(root.find("other"));
    EXPECT_FALSE(root.find("event").value().find("event"));
    EXPECT_THAT(read_json<std::vector<int>>(root.find("payload").value()), testing::ElementsAre(1, 2));
}

TEST(JsonDocument, HasRoomForAnEnvelopeAroundTheDeepestValue) {
    JsonDocument document;
    document.parse(R"({"payload":)" + nested(256) + "}");
    EXPECT_EQ(read_json<Json>(document.root().find("payload").value()).dump(), nested(256));
}

TEST(JsonDocument, DumpsNumbersAsTheyWereWritten) {
    JsonDocument document;
    document.parse(R"({"1\"2\\": [-3, "4.5", 0.10000000000000000001, true, {}], "e": 1E2})");
    EXPECT_EQ(document.root().dump(), R"({"1\"2\\":[-3,"4.5",0.10000000000000000001,true,{}],"e":1E2})");
}

TEST(JsonDocument, OutlivesItsTextOtherParsesAndAMove) {
    JsonDocument first;
    first.parse(std::string(R"(["some text that is on the heap",1.0])"));
    const auto view = first.root();
    const JsonDocument moved = std::move(first);
    JsonDocument second;
    second.parse("2.5");
    EXPECT_EQ(from_json<int>("3.0"), 3);
    EXPECT_EQ(view.dump(), R"(["some text that is on the heap",1.0])");
}

TEST(JsonDocument, CanBeUsedAgainAfterAFailureOrAHugeText) {
    JsonDocument document;
    EXPECT_THROW(document.parse("{"), millrace::Error);
    EXPECT_FALSE(document.root());
    document.parse(to_json(std::string(2'000'000, ' ') + "7"));
    document.parse(document.root().as_string());
    EXPECT_EQ(read_json<int>(document.root()), 7);
}

}  // namespace
