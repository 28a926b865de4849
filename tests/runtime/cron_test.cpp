#include "runtime/cron.hpp"

#include <string>
#include <vector>

#include "support/errors.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using Texts = std::vector<std::string>;

Timestamp utc(const std::string& text) {
    absl::CivilMinute minute;
    EXPECT_TRUE(absl::ParseCivilTime(text, &minute));
    return Timestamp{std::chrono::minutes{minute - absl::CivilMinute{1970}}};
}

/// In UTC. It also checks that each is the last tick until the next.
Texts ticks(const Cron& cron, const std::string& after, std::size_t count) {
    Texts texts;
    for (auto time = cron.first_after(utc(after)); texts.size() < count; time = cron.first_after(time)) {
        texts.push_back(format_timestamp(time).substr(0, 16));
        EXPECT_EQ(cron.last_by(time), time);
        EXPECT_EQ(cron.last_by(cron.first_after(time) - 1ms), time);
    }
    return texts;
}

Texts ticks(std::string_view expression, std::size_t count) {
    return ticks({expression, "UTC"}, "2030-01-01T00:00", count);
}

TEST(Cron, ReadsListsRangesStepsAndNames) {
    EXPECT_THAT(ticks("10-40/15,59 3 * * *", 5), ElementsAre("2030-01-01T03:10", "2030-01-01T03:25", "2030-01-01T03:40",
                                                             "2030-01-01T03:59", "2030-01-02T03:10"));
    EXPECT_THAT(ticks("50/5 0 * * *", 3), ElementsAre("2030-01-01T00:50", "2030-01-01T00:55", "2030-01-02T00:50"));
    EXPECT_THAT(ticks("\xEF\xBB\xBF 0  0\t* MAR Sat-Sun\r\n", 3),
                ElementsAre("2030-03-02T00:00", "2030-03-03T00:00", "2030-03-09T00:00"));
    EXPECT_EQ(ticks("0 0 * * 7", 2), ticks("@WEEKLY", 2));
}

TEST(Cron, TakesEitherDayWhenBothAreGiven) {
    EXPECT_THAT(ticks("0 0 13 * fri", 3), ElementsAre("2030-01-04T00:00", "2030-01-11T00:00", "2030-01-13T00:00"));
    EXPECT_THAT(ticks("0 0 29 2 */7", 3), ElementsAre("2032-02-29T00:00", "2060-02-29T00:00", "2088-02-29T00:00"));
}

TEST(Cron, TicksRightAfterATimeThatTheClocksLeaveOut) {
    EXPECT_THAT(ticks({"15,30 2 * * *", "America/New_York"}, "2030-03-09T07:20", 3),
                ElementsAre("2030-03-09T07:30", "2030-03-10T07:00", "2030-03-11T06:15"));
    EXPECT_THAT(ticks({"0 12 * * *", "Pacific/Apia"}, "2011-12-29T00:00", 3),
                ElementsAre("2011-12-29T22:00", "2011-12-30T10:00", "2011-12-30T22:00"));
}

TEST(Cron, TicksOnceForATimeThatComesTwice) {
    EXPECT_THAT(ticks({"30 1 * * *", "America/New_York"}, "2030-11-03T00:00", 2),
                ElementsAre("2030-11-03T05:30", "2030-11-04T06:30"));
    EXPECT_THAT(ticks({"30 1 * * *", "America/New_York"}, "2030-11-03T06:10", 1), ElementsAre("2030-11-04T06:30"));
}

TEST(Cron, KeepsItsPaceThroughAYearIfItIsForEveryHour) {
    for (const char* zone : {"Europe/Lisbon", "Australia/Lord_Howe", "Antarctica/Troll"}) {
        const Cron cron{"10,40 * * * *", zone};
        for (auto time = utc("2030-01-01T00:10"); time < utc("2031-01-01T00:00"); time += 30min) {
            ASSERT_EQ(cron.first_after(time), time + 30min) << zone << ' ' << format_timestamp(time);
        }
    }
}

TEST(Cron, SaysWhatIsWrong) {
    const auto expect = [](std::string_view expression, std::string_view zone, const char* words) {
        EXPECT_THAT([&] { ticks({expression, zone}, "2030-01-01T00:00", 1); },
                    support::fails_with(ErrorCode::invalid_argument, words));
    };
    expect("0 0 2 * * *", "UTC", "it has 6 fields");
    expect("60 * * * *", "UTC", "from 0 to 59");
    expect("*/0 * * * *", "UTC", "the step");
    expect("1,,2 * * * *", "UTC", "the minute");
    expect("0 22-2 * * *", "UTC", "backwards");
    expect("0 0 * * monday", "UTC", "a name such as mon");
    expect("0 0 30 feb *", "UTC", "never ticks");
    expect("@reboot", "UTC", "@daily");
    for (const char* zone : {"Mars/Olympus", "", "Europe", "../../etc/localtime", "/etc/localtime"}) {
        expect("@daily", zone, "unknown time zone");
    }
}

}  // namespace
}  // namespace millrace::detail
