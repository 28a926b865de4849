// Rates, the circuit breaker and backoff functions, on a virtual clock.

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Limits : public Simulated {
protected:
    /// Adds a handler that notes when it ran, and at which attempt.
    void answer(const std::function<Outcome()>& outcome = Outcome::ok) {
        app.on("in", [this, outcome](const Message& message) {
            times.push_back(harness().elapsed());
            attempts.push_back(message.attempt());
            return outcome();
        });
    }

    void publish(int count) {
        for (int number = 0; number < count; ++number) harness().publish("in", number);
    }

    std::vector<Duration> times;
    std::vector<int> attempts;
};

TEST_F(Limits, ARateIsSpreadEvenlyAtAnyConcurrency) {
    app.queue("in", {.concurrency = 8, .rate = {4, 2s}});
    answer();
    publish(4);
    harness().drain();
    EXPECT_THAT(times, ElementsAre(0ms, 500ms, 1000ms, 1500ms));
}

TEST_F(Limits, ARateSavesNothingUpWhileIdle) {
    app.queue("in", {.rate = {1, 1s}});
    answer();
    harness().advance(1min);
    publish(3);
    harness().drain();
    EXPECT_THAT(times, ElementsAre(60s, 61s, 62s));
}

TEST_F(Limits, AHighRateIsReached) {
    app.queue("in", {.rate = {10'000, 1s}});
    answer();
    publish(2000);
    harness().advance(100ms);
    EXPECT_NEAR(static_cast<double>(times.size()), 1000, 15);
}

TEST_F(Limits, ARateLeavesTheBacklogToOtherWorkers) {
    app.queue("in", {.concurrency = 50, .rate = {2, 1s}});
    answer();
    publish(200);
    for (int second = 0; second < 20; ++second) {
        harness().advance(1s);
        EXPECT_LE(harness().health().handles.at(0).in_flight, 3U);
    }
}

TEST_F(Limits, ARateCountsRetries) {
    app.queue("in", {.retry = {.attempts = 3, .backoff = 0s}, .rate = {1, 1s}});
    answer([] { return Outcome::error("no"); });
    handle("x");
    EXPECT_THAT(times, ElementsAre(0s, 1s, 2s));
}

TEST_F(Limits, ARateOfNothingIsRefused) {
    app.queue("in", {.rate = {0, 1s}});
    answer();
    EXPECT_THAT([&] { harness(); }, support::fails_with(ErrorCode::invalid_argument, "rate"));
}

TEST_F(Limits, UnavailableProbesWithOneMessageAndBurnsNoAttempts) {
    app.queue("in", {.concurrency = 4, .retry = {.attempts = 1}});
    answer([&] { return harness().elapsed() < 25s ? Outcome::unavailable(10s) : Outcome::ok(); });
    publish(20);
    harness().advance(29s);
    EXPECT_THAT(times, ElementsAre(0s, 10s, 20s));
    EXPECT_TRUE(harness().health().handles.at(0).unavailable);
    EXPECT_THAT(harness().messages("in"), SizeIs(19));

    harness().drain();
    EXPECT_THAT(times, SizeIs(23));
    EXPECT_EQ(times.back(), 30s);
    EXPECT_THAT(attempts, Each(1));
    EXPECT_THAT(dead_reasons(), IsEmpty());
    EXPECT_FALSE(harness().health().handles.at(0).unavailable);
    EXPECT_THAT(log, Contains(HasSubstr("resumes")));
}

TEST_F(Limits, NothingStartsWhileTheProbeIsUnfinished) {
    app.queue("in", {.concurrency = 4});
    std::vector<Completion> open;
    app.on("in", [&](const Message&, Context& context) {
        if (harness().elapsed() == 0s) return Outcome::unavailable(1s);
        open.push_back(context.defer());
        return Outcome::ok();
    });
    publish(3);
    harness().advance(1min);
    ASSERT_THAT(open, SizeIs(1));
    open.front().complete();
    harness().advance(1s);
    EXPECT_THAT(open, SizeIs(3));
}

TEST_F(Limits, UnavailableKeepsTheOrderOfAKeyAndSparesOtherHandles) {
    app.queue("in", {.ordered = true});
    app.queue("other");
    app.on("in", [&](const std::string& body) {
        if (harness().elapsed() < 1s) return Outcome::unavailable(5s);
        seen.push_back(body);
        return Outcome::ok();
    });
    app.on("other", [&](const std::string& body) { seen.push_back(body); });
    for (const char* body : {"a", "b", "c"}) harness().publish("in", body, {.key = "k"});
    harness().advance(2s);
    harness().publish("other", "meanwhile");
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("meanwhile", "a", "b", "c"));
}

TEST_F(Limits, ABackoffFunctionGivesEachWaitUnderTheCap) {
    app.queue("in",
              {.retry = {.attempts = 4, .backoff = [](int failed) { return failed * 20min; }, .max_backoff = 50min}});
    answer([] { return Outcome::error("no"); });
    handle("x");
    EXPECT_THAT(times, ElementsAre(0min, 20min, 60min, 110min));
}

TEST_F(Limits, ABackoffFunctionThatThrowsLosesNothing) {
    app.queue("in", {.retry = {.attempts = 2, .backoff = [](int) -> Duration { throw std::runtime_error{"oops"}; }}});
    answer([] { return Outcome::error("no"); });
    handle("x");
    EXPECT_THAT(times, ElementsAre(0s, 1s));
    EXPECT_THAT(log, Contains(HasSubstr("oops")));
}

}  // namespace
}  // namespace millrace
