// What the runtime builds on a driver's capabilities. Where one is missing, the feature must be refused.

#include <atomic>
#include <future>

#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::Context;
using millrace::ErrorCode;
using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Features : public OnBroker {
protected:
    /// False, once the refusal is checked, on a broker that has no replies.
    bool can_request() const {
        if (capabilities().carries_replies) return true;
        EXPECT_EQ(error_of([&] { queue.request<int>(1); }), ErrorCode::unsupported);
        return false;
    }

    Seen seen;
    millrace::App app = make_app();
};

TEST_F(Features, ABatchGivesEachMemberItsOwnResult) {
    auto bodies = numbers(40);
    bodies[20] = "not a number";
    queue.publish_all(bodies);
    app.queue(name, {.retry = {.backoff = 10ms}});
    std::size_t largest = 0;
    const auto handler = [&](std::span<const int> members, millrace::BatchContext& context) {
        largest = std::max(largest, members.size());
        for (std::size_t i = 0; i < members.size(); ++i) {
            const bool fails = members[i] == 7 && context.message(i).attempt() == 1;
            fails ? context.fail(i, "not yet") : seen.add(std::to_string(members[i]));
        }
    };
    app.on_batch(name, handler, {.max = 16, .wait = 300ms});
    {
        const auto worker = app.start();
        std::erase(bodies, "not a number");
        EXPECT_EQ(sorted(seen.await(39)), sorted(bodies));
        EXPECT_THAT(take_bodies(dead_letters, 1), ElementsAre("not a number"));
    }
    EXPECT_EQ(largest, 16U);
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Features, EachCallerGetsItsOwnReplyOrTheFinalError) {
    if (!can_request()) return;
    app.queue(name, {.concurrency = 2, .retry = {.attempts = 2, .backoff = 10ms}});
    app.on(name, [](int number, Context& context) {
        if (number < 0 || (number == 3 && context.message().attempt() == 1)) throw std::runtime_error{"too small"};
        context.reply(number * number);
    });
    const auto worker = app.start();
    std::vector<std::future<int>> replies;
    replies.reserve(8);
    for (int n = 0; n < 8; ++n) replies.push_back(std::async([this, n] { return queue.request<int>(n); }));
    for (int n = 0; n < 8; ++n) EXPECT_EQ(replies[n].get(), n * n);
    EXPECT_THAT([&] { queue.request<int>(-1); }, testing::ThrowsMessage<millrace::Error>(HasSubstr("too small")));
    EXPECT_THAT(take_bodies(dead_letters, 1), ElementsAre("-1"));
}

TEST_F(Features, ACallerThatHasGoneIsNoFailure) {
    if (!can_request()) return;
    EXPECT_EQ(error_of([&] { millrace::connect(url).queue(name).request<int>(1, 2s); }), ErrorCode::timeout);
    queue.publish(2);
    app.queue(name, {.on_failure = millrace::OnFailure::stop});
    app.on(name, [&](const Message& message, Context& context) {
        seen.add(message.reply_to().empty() ? "no caller" : "a caller");
        context.reply(0);
    });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("a caller", "no caller"));
}

TEST_F(Features, HigherPrioritiesGoFirst) {
    const auto highest = capabilities().max_priority;
    EXPECT_EQ(error_of([&] { queue.publish("x", {.priority = highest + 1}); }), ErrorCode::unsupported);
    if (highest == 0) return;
    for (const char* body : {"a", "b"}) queue.publish(body);
    for (const char* body : {"urgent 1", "urgent 2"}) queue.publish(body, {.priority = highest});
    EXPECT_THAT(take_bodies(queue, 4), ElementsAre("urgent 1", "urgent 2", "a", "b"));
}

TEST_F(Features, AUniqueKeyHoldsThroughRetriesUntilItsMessageIsDone) {
    if (!capabilities().keeps_unique) {
        EXPECT_EQ(error_of([&] { queue.publish("x", {.unique = "k"}); }), ErrorCode::unsupported);
        return;
    }
    app.queue(name, {.retry = {.backoff = 10ms}});
    app.on(name, [&](const Message& message) {
        seen.add(message.body());
        queue.publish("while running", {.unique = "k"});
        return message.attempt() == 1 ? Outcome::error("again") : Outcome::ok();
    });
    for (const char* body : {"first", "while waiting"}) queue.publish(body, {.unique = "k"});
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("first", "first"));
    queue.publish("afterwards", {.unique = "k"});
    EXPECT_THAT(left_in(name), ElementsAre("afterwards"));
}

TEST_F(Features, SeveralWorkersFireATickOnce) {
    const auto start = [&](const millrace::ScheduleOptions& options) {
        auto scheduler = make_app();
        scheduler.schedule(name, "0 0 29 2 *", 1, options);
        return scheduler.start();
    };
    if (!capabilities().keeps_unique) {
        EXPECT_EQ(error_of([&] { start({}); }), ErrorCode::unsupported);
        EXPECT_EQ(error_of([&] { start({.missed = millrace::Missed::run_once, .only_worker = true}); }),
                  ErrorCode::unsupported);
        EXPECT_EQ(error_of([&] { start({.only_worker = true}); }), std::nullopt);
        return;
    }
    const auto first = start({.missed = millrace::Missed::run_once});
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("1"));
    const auto second = start({.missed = millrace::Missed::run_once});
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Features, AWorkerStopsAfterItsMostAttempts) {
    queue.publish_all(numbers(10));
    app.queue(name, {.concurrency = 3});
    app.on(name, [&](const Message& message) { seen.add(message.body()); });
    EXPECT_EQ(app.run({.max_jobs = 4}), 0);
    auto all = seen.now();
    EXPECT_EQ(all.size(), 4U);
    for (const auto& body : take_bodies(queue, 6)) all.push_back(body);
    EXPECT_EQ(sorted(all), numbers(10));
}

TEST_F(Features, ARateAndAnOutageDownstreamCostNoMessageAnAttempt) {
    queue.publish_all(numbers(10));
    app.queue(name, {.concurrency = 2, .retry = {.attempts = 1}, .rate = {200, 1s}});
    std::atomic<int> calls = 0;
    app.on(name, [&](const Message& message) {
        if (++calls <= 3) return Outcome::unavailable(50ms);
        seen.add(message.body());
        return Outcome::ok();
    });
    const auto worker = app.start();
    EXPECT_EQ(sorted(seen.await(10)), numbers(10));
    EXPECT_EQ(worker.health().handles.at(0).dead_lettered, 0U);
}

}  // namespace
}  // namespace conformance
