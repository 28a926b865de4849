// The failure policy, on a virtual clock.

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Policy : public Simulated {
protected:
    /// Adds a handler that always answers `outcome`, and notes when it ran.
    void answer(const Outcome& outcome) {
        app.on("in", [this, outcome](const Message& message) {
            if (times.size() < static_cast<std::size_t>(message.attempt())) times.push_back(harness().elapsed());
            return outcome;
        });
    }

    std::vector<Duration> times;
};

TEST_F(Policy, IsSixAttemptsFromOneSecondTimesFourByDefault) {
    app.queue("in");
    answer(Outcome::error("no"));
    handle("x");
    EXPECT_THAT(times, ElementsAre(0s, 1s, 5s, 21s, 85s, 341s));
    EXPECT_THAT(dead_reasons(), ElementsAre("no"));
    EXPECT_THAT(harness().messages("in"), IsEmpty());
    const auto counts = harness().health().handles.at(0);
    EXPECT_EQ(counts.retried, 5U);
    EXPECT_EQ(counts.dead_lettered, 1U);
}

TEST_F(Policy, CapsTheWaitAndMayNeverGiveUp) {
    app.queue("in", {.retry = {.attempts = forever, .backoff = 5min}});
    answer(Outcome::error("no"));
    harness().publish("in", "x");
    harness().advance(200h);
    EXPECT_EQ(times.size(), 1201U);
    EXPECT_EQ(times.back() - times.at(1199), 10min);
    EXPECT_THAT(dead_reasons(), IsEmpty());
}

TEST_F(Policy, TakesTheLongestDelayOfSeveral) {
    app.queue("in", {.retry = {.attempts = 2}});
    answer(Outcome::retry_after(7s));
    answer(Outcome::error("no"));
    answer(Outcome::release());
    handle("x");
    EXPECT_THAT(times, ElementsAre(0s, 7s));
}

TEST_F(Policy, LetsRejectBeatRetry) {
    app.queue("in", {.dead_letter = "rejects"});
    app.queue("rejects");
    answer(Outcome::retry_after(7s));
    answer(Outcome::reject("never"));
    handle("x");
    EXPECT_THAT(times, SizeIs(1));
    EXPECT_THAT(harness().messages("rejects").at(0).dead_letter().value().reason, HasSubstr("#2: never"));
}

TEST_F(Policy, KeepsOtherMessagesFlowingPastAHeldOne) {
    app.queue("in", {.retry = {.attempts = 2, .backoff = 1min, .hold = true}});
    app.on("in", [&](const std::string& body) {
        seen.push_back(body);
        return body == "good" ? Outcome::ok() : Outcome::error("no");
    });
    for (const char* body : {"bad", "bad", "bad", "good"}) harness().publish("in", body);
    harness().advance(59s);
    EXPECT_THAT(seen, ElementsAre("bad", "bad", "bad", "good"));
    EXPECT_EQ(harness().health().handles.at(0).in_flight, 3U);
    harness().advance(1s);
    EXPECT_THAT(dead_reasons(), SizeIs(3));
}

TEST_F(Policy, KeepsTheRoutingKeyThroughRetries) {
    app.topic("in", {.retry = {.attempts = 2}, .bindings = {"user.*"}});
    app.on("in", [&](const Message& message) {
        seen.emplace_back(message.routing_key());
        return Outcome::error("no");
    });
    handle("x", {.routing_key = "user.made"});
    EXPECT_THAT(seen, ElementsAre("user.made", "user.made"));
    EXPECT_EQ(harness().dead_letters("in").at(0).routing_key(), "user.made");
}

TEST_F(Policy, AsksTheErrorHookOfEachFailedHandlerOnEachAttempt) {
    app.queue("in");
    app.on("in", [](const Message&) { return Outcome::error("a"); }, {.name = "first"});
    app.on("in", [](const Message&) {}, {.name = "second"});
    app.on("in", [](const Message&) { throw std::runtime_error{"c"}; }, {.name = "third"});
    app.on_error([](const Failure&) { throw std::runtime_error{"a broken hook"}; });
    app.on_error([&](const Failure& failure) -> std::optional<Outcome> {
        seen.push_back(std::string{failure.handler()} + ' ' + std::string{failure.reason()});
        if (failure.handler() == "first") return Outcome::ok();
        if (failure.message().attempt() == 2) return Outcome::reject("enough");
        return std::nullopt;
    });
    handle("x");
    EXPECT_THAT(seen, ElementsAre("first a", "third c", "third c"));
    EXPECT_THAT(dead_reasons(), ElementsAre("enough"));
    EXPECT_THAT(log, testing::Contains("on_error threw: a broken hook"));
}

TEST_F(Policy, RetriesADecodingErrorThatIsNotAboutTheMessage) {
    app.queue("in", {.retry = {.attempts = 2}});
    app.on("in", [&](const Message& message) {
        seen.emplace_back(message.body());
        message.body() == "reply" ? from_json<int>("a server's bad reply") : message.payload<int>();
    });
    handle("reply");
    handle("body");
    EXPECT_THAT(seen, ElementsAre("reply", "reply", "body"));
}

TEST_F(Policy, RetriesWhenItIsAnotherMessageThatCannotBeDecoded) {
    const auto other = app.queue("other");
    app.on(app.queue("in", {.retry = {.attempts = 2}}),
           [&](int) { other.receive(1, 0s).at(0).message().payload<int>(); });
    harness().publish("other", "not a number");
    handle(1);
    EXPECT_EQ(harness().dead_letters("in").at(0).dead_letter().value().attempts, 2);
}

TEST_F(Policy, StartsAfreshOnADeadLetterQueueThatIsRead) {
    app.queue("in", {.retry = {.attempts = 2}});
    app.queue("in.dead");
    answer(Outcome::error(std::string(100'000, 'e')));
    app.on("in.dead", [&](const Message& message) {
        seen.push_back(std::to_string(message.attempt()) + ' ' + std::to_string(message.dead_letter()->reason.size()));
    });
    handle("x");
    EXPECT_THAT(seen, ElementsAre("1 2048"));
}

TEST_F(Policy, SendsUnwantedEventsWhereTheHandleSays) {
    app.queue("queue");
    app.queue("lenient", {.unmatched = Unmatched::skip});
    app.topic("strict", {.unmatched = Unmatched::dead_letter});
    const Texts names{"queue", "lenient", "strict"};
    for (const auto& name : names) app.on(name, [](int) {}, {.event = "wanted"});
    for (const auto& name : names) harness().publish_event(name, "other", 1);
    harness().run();
    EXPECT_THAT(dead_reasons("queue"), ElementsAre("no handler wants event \"other\""));
    EXPECT_THAT(dead_reasons("lenient"), IsEmpty());
    EXPECT_THAT(dead_reasons("strict"), SizeIs(1));
}

TEST_F(Policy, WaitsForACompletionAndRetriesADroppedOne) {
    std::optional<Completion> completion;
    app.queue("in");
    app.on("in", [&](const Message&, Context& context) { completion = context.defer(); });
    handle("x");
    EXPECT_EQ(harness().health().handles.at(0).in_flight, 1U);
    completion.reset();
    harness().drain();
    EXPECT_EQ(completion.value().message().attempt(), 2);
    completion->complete();
    EXPECT_THAT([&] { completion->complete(); }, support::fails_with(ErrorCode::invalid_argument));
    harness().drain();
    EXPECT_EQ(harness().health().handles.at(0).handled, 1U);
}

TEST_F(Policy, ReportsWhatAHandlerThrewRatherThanTheCompletionThatItDropped) {
    app.queue("in", {.retry = {.attempts = 1}});
    app.on("in", [](const Message&, Context& context) {
        const auto completion = context.defer();
        throw std::runtime_error{"the cause"};
    });
    handle("x");
    EXPECT_THAT(dead_reasons(), ElementsAre("the cause"));
}

TEST_F(Policy, HoldsADeferredMessagePastItsTimeout) {
    std::optional<Completion> completion;
    app.queue("in", {.timeout = 30s});
    app.on("in", [&](const Message&, Context& context) { completion = context.defer(); });
    harness().publish("in", "x");
    harness().advance(29s);
    const auto token = completion.value().stop_token();
    EXPECT_FALSE(token.stop_requested());
    harness().advance(1s);
    EXPECT_TRUE(token.stop_requested());
    EXPECT_FALSE(harness().health().live);
    completion->complete();
    harness().run();
    EXPECT_TRUE(harness().health().live);
}

TEST_F(Policy, ThatNeverRestsFailsTheTestRatherThanHangingIt) {
    app.queue("in", {.retry = {.attempts = forever}});
    app.logger([](const LogRecord&) {});
    answer(Outcome::error("no"));
    EXPECT_THAT([&] { handle("x"); }, support::fails_with(ErrorCode::timeout, "never comes to rest"));
}

}  // namespace
}  // namespace millrace
