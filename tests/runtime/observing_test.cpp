// Trace context, the log and the counts behind the metrics, on a virtual clock.

#include <numeric>

#include "runtime/simulated.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
constexpr const char* child = "00-0af7651916cd43dd8448eb211c80319c-00000000000000aa-01";

class Observing : public Simulated {
protected:
    Observing() { app.queue("in"); }

    std::vector<Headers> passed_on() {
        std::vector<Headers> headers;
        for (const auto& message : harness().messages("out")) headers.push_back(message.headers());
        return headers;
    }

    const Queue out = app.queue("out");
};

TEST_F(Observing, ATraceReachesAllThatAHandlerPublishesOnARetry) {
    std::optional<Completion> later;
    app.on("in", [&](const Message& message, Context& context) {
        if (message.attempt() == 1) throw std::runtime_error{"not yet"};
        context.publish("out", 1);
        context.publish_event("out", "event", 2);
        out.publish(3);
        later = context.defer();
    });
    const Headers trace{{"traceparent", parent}, {"tracestate", "a=b"}};
    handle("x", {.headers = trace});
    later.value().publish("out", 4);
    out.publish("untraced");
    EXPECT_THAT(passed_on(), ElementsAre(trace, trace, trace, trace, Headers{}));
}

TEST_F(Observing, MiddlewareAndThenThePublisherHaveTheLastWordOnATrace) {
    app.middleware([](Context& context, const Next& next) {
        context.trace(child);
        return next();
    });
    app.on("in", [](const Message& message, Context& context) {
        context.publish("out", 1);
        context.publish("out", message);
        context.publish("out", 3, {.headers = {{"traceparent", "own"}}});
    });
    handle("x", {.headers = {{"traceparent", parent}}});
    const Headers spanned{{"traceparent", child}};
    EXPECT_THAT(passed_on(), ElementsAre(spanned, spanned, Headers{{"traceparent", "own"}}));
}

TEST_F(Observing, ABrokenTraceIsDroppedAndFailsNothing) {
    app.on("in", [](const Message&, Context& context) { context.publish("out", 1); });
    handle("x", {.headers = {{"traceparent", "00-xyz"}}});
    handle("x", {.headers = {{"TraceParent", parent}, {"tracestate", "a\nb"}}});
    EXPECT_THAT(passed_on(), ElementsAre(Headers{}, Headers{{"traceparent", parent}}));
}

TEST_F(Observing, AStormOfOneErrorIsSummarisedAndHidesNoOther) {
    app.on("in", [](int order) {
        return Outcome::reject(order == 70 ? "bad address" : "no stock for order " + std::to_string(order));
    });
    {
        test::Harness storm{app};
        for (int order = 0; order < 100; ++order) storm.publish("in", order);
        storm.drain();
    }
    EXPECT_THAT(log, testing::Contains(HasSubstr("no stock")).Times(11));
    EXPECT_THAT(log, testing::Contains(HasSubstr("bad address")));
    EXPECT_THAT(log.back(), HasSubstr("89 more like this"));
}

TEST_F(Observing, HealthCountsAttemptsAndTheirTimes) {
    std::vector<Completion> open;
    app.on("in", [&](const Message&, Context& context) { open.push_back(context.defer()); });
    harness().publish("in", "x");
    harness().advance(2s);
    open.at(0).complete(Outcome::error("no"));
    harness().advance(4s);
    open.at(1).complete();
    harness().drain();
    const auto health = harness().health().handles.at(0);
    EXPECT_EQ(std::tuple(health.handled, health.failed, health.retried), std::tuple(1U, 1U, 1U));
    EXPECT_DOUBLE_EQ(health.handler_time.seconds, 5);
    EXPECT_EQ(std::reduce(health.message_age.counts.begin(), health.message_age.counts.end()), 2U);
}

TEST(LogLines, AreOneJsonObjectEach) {
    const LogRecord record{LogLevel::warning, Timestamp{1s}, "in", R"(say "no")"};
    EXPECT_EQ(to_json_line(record),
              R"({"time":"1970-01-01T00:00:01.000Z","level":"warning","handle":"in","message":"say \"no\""})");
}

}  // namespace
}  // namespace millrace
