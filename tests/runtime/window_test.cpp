#include <gtest/gtest.h>

#include "runtime/window_tuner.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

class Window : public testing::Test {
protected:
    /// Works for `time` at this pace, in ticks, and counts the resizes.
    std::uint32_t after_working(Duration time, Duration pace, std::size_t bytes = 256, std::size_t parked = 0) {
        for (const auto end = now_ + time; now_ < end;) {
            const auto count = std::clamp<std::int64_t>(10ms / pace, 1, tuner.window().messages);
            tuner.arrived(count, count * bytes);
            for (std::int64_t i = 0; i < count; ++i) tuner.handled(pace);
            const auto before = tuner.window().messages;
            tuner.retune(now_ += std::max<Duration>(pace, 10ms), parked);
            resizes += before != tuner.window().messages ? 1 : 0;
        }
        return tuner.window().messages;
    }

    const driver::Capabilities capabilities{.max_window = 2000};
    WindowTuner tuner{1, std::nullopt, capabilities};
    int resizes = 0;

private:
    Instant now_{1h};
};

TEST_F(Window, GetsDeepQuicklyForAFastHandlerAndThenRests) {
    EXPECT_EQ(tuner.window().messages, 1U);
    EXPECT_EQ(after_working(50ms, 1us), 2000U);
    EXPECT_EQ(after_working(5s, 2us), 2000U);
    EXPECT_LE(resizes, 3);
}

TEST_F(Window, StaysShallowForASlowHandler) {
    EXPECT_EQ(after_working(1min, 250ms), 2U);
    EXPECT_EQ(WindowTuner(8, std::nullopt, capabilities).window().messages, 8U);
}

TEST_F(Window, ShrinksOnASecondsEvidenceButNotForOneStall) {
    after_working(1s, 1us);
    after_working(200ms, 200ms);
    EXPECT_EQ(after_working(2s, 1us), 2000U);
    EXPECT_LE(after_working(3s, 250ms), 3U);
}

TEST_F(Window, IsBoundedInBytes) {
    after_working(1s, 1us);
    EXPECT_LE(after_working(10ms, 1us, std::size_t{1} << 20U), 16U);
}

TEST_F(Window, MakesRoomPastParkedMessages) { EXPECT_GT(after_working(5s, 5s, 256, 10), 10U); }

TEST_F(Window, IsFixedByAPrefetch) {
    tuner = {1, 7, capabilities};
    EXPECT_EQ(after_working(2s, 1us), 7U);
}

}  // namespace
}  // namespace millrace::detail
