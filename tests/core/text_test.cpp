#include "core/text.hpp"

#include <millrace/time.hpp>

#include "core/binding.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

TEST(Duration, IsReadAsPeopleTypeIt) {
    EXPECT_EQ(parse_duration("250ms"), 250ms);
    EXPECT_EQ(parse_duration(" 1.5 S "), 1500ms);
    EXPECT_EQ(parse_duration("1h 30min"), 90min);
    EXPECT_EQ(parse_duration("0"), 0s);
    EXPECT_EQ(parse_duration(format_duration(26h + 3s + 5ms)), 26h + 3s + 5ms);
}

TEST(Duration, NeedsAUnitAndASensibleSize) {
    for (const char* text : {"", "5", "s", "-1s", "1.2.3s", "5 parsecs", "1s!", "99999999d"}) {
        EXPECT_THAT([&] { parse_duration(text); }, support::fails_with(ErrorCode::invalid_argument, "duration"))
            << text;
    }
}

TEST(Timestamp, IsWrittenInUtc) { EXPECT_EQ(format_timestamp(Timestamp{951782400123ms}), "2000-02-29T00:00:00.123Z"); }

TEST(Text, CannotSteerATerminalWithControlsPastAscii) {
    EXPECT_EQ(printable("é\xc2\x9b[2J\xff"), R"(é\xc2\x9b[2J\xff)");
    EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
}

TEST(Text, StaysOnOneLine) { EXPECT_EQ(quote("a\nb\x1b[0m"), R"("a\nb\x1b[0m")"); }

TEST(Text, IsClippedBetweenCharacters) {
    EXPECT_EQ(clip("aé", 2), "a");
    EXPECT_EQ(clip("aé", 3), "aé");
}

TEST(Bindings, MatchWordsAsATopicExchangeDoes) {
    const auto match = [](const std::string& pattern, std::string_view key) { return binds({&pattern, 1}, key); };
    EXPECT_TRUE(binds({}, "anything"));
    EXPECT_TRUE(match("user.*", "user.made"));
    EXPECT_FALSE(match("user.*", "user.made.today"));
    EXPECT_FALSE(match("user.*", "user"));
    EXPECT_TRUE(match("user.#", "user"));
    EXPECT_TRUE(match("#.b.#.d", "a.b.b.c.d"));
    EXPECT_FALSE(match("#.b.#.d", "a.b.d.c"));
    EXPECT_TRUE(match("#", ""));
    EXPECT_FALSE(match("*", ""));
}

}  // namespace
}  // namespace millrace
