// Schedules, on a virtual clock that starts on Tuesday 1 January 2030.

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class Schedules : public Simulated {
protected:
    Schedules() {
        app.job("in", [this](const std::string& value, Context& context) {
            seen.push_back(value + ' ' + format_timestamp(context.now()).substr(5, 11));
        });
    }
};

TEST_F(Schedules, EnqueueTheirValueOnEachTickInTheirZone) {
    app.schedule("in", "30 9 * * mon-wed", "report", {.zone = "Asia/Tokyo"});
    harness().advance(7 * 24h);
    EXPECT_THAT(seen, ElementsAre("report 01-01T00:30", "report 01-02T00:30", "report 01-07T00:30"));
}

TEST_F(Schedules, ThatAreTheSameFireOnceAndThoseWithOtherValuesEach) {
    for (const char* value : {"a", "a", "b"}) app.schedule("in", "@hourly", value);
    harness().advance(1h);
    EXPECT_THAT(seen, UnorderedElementsAre("a 01-01T01:00", "b 01-01T01:00"));
}

TEST_F(Schedules, SkipAMissedTickUnlessToldToRunItOnce) {
    app.schedule("in", "0 12 * * *", "skipped");
    app.schedule("in", "0 12 * * *", "made up", {.missed = Missed::run_once});
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("made up 01-01T00:00"));
    EXPECT_LT(harness().elapsed(), 1s);
}

TEST_F(Schedules, NeedNoHandlerAndNameTheirTickInTheId) {
    app.schedule("elsewhere", "0 0 2 1 *", 7);
    harness().advance(24h - 1ms);
    EXPECT_THAT(harness().messages("elsewhere"), IsEmpty());
    harness().advance(1ms);
    const auto messages = harness().messages("elsewhere");
    ASSERT_THAT(messages, SizeIs(1));
    EXPECT_THAT(std::string{messages[0].id()}, testing::StartsWith("2030-01-02T00:00:00.000Z-"));
    EXPECT_EQ(messages[0].body(), "7");
    EXPECT_EQ(messages[0].content_type(), "application/json");
}

TEST_F(Schedules, ReportAMistakeAtTheStart) {
    app.schedule("in", "0 25 * * *", "");
    EXPECT_THAT([&] { harness(); },
                support::fails_with(ErrorCode::invalid_argument, R"(schedule "0 25 * * *" of "in": the hour is "25")"));
}

TEST_F(Schedules, CannotBeOfATopic) {
    app.topic("news");
    app.schedule("news", "@daily", "");
    EXPECT_THAT([&] { harness(); }, support::fails_with(ErrorCode::invalid_argument, "it is a topic"));
}

}  // namespace
}  // namespace millrace
