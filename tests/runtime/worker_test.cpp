// What needs real threads: slots, tokens and stopping.

#include <atomic>
#include <set>
#include <thread>

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::Context;
using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;

class Threads : public OnBroker {
protected:
    Seen seen;
    Gate gate;
    millrace::App app = make_app();
};

void await(const std::stop_token& token) {
    EXPECT_TRUE(eventually([&] { return token.stop_requested(); }));
}

TEST_F(Threads, AreOneForEachSlotWithHooksAroundTheirWork) {
    thread_local int own_slot = -1;
    app.queue(name, {.concurrency = 3}).publish_all(numbers(3));
    Seen ended;
    app.on_thread(name, [](int slot) { own_slot = slot; }, [&] { ended.add(std::to_string(own_slot)); });
    app.on(name, [&](const Message&, Context& context) {
        EXPECT_EQ(context.slot(), own_slot);
        seen.add(std::to_string(own_slot));
        seen.await(3);
    });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_EQ(sorted(seen.now()), numbers(3));
    EXPECT_EQ(sorted(ended.now()), numbers(3));
}

TEST_F(Threads, WhoseHookThrowsFailTheWorker) {
    app.queue(name).publish("x");
    app.on_thread(name, [] { throw std::runtime_error{"no database"}; });
    app.on(name, [&](const Message&) { seen.add("ran"); });
    EXPECT_EQ(app.run(), 1);
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr("no database")));
    EXPECT_THAT(left_in(name), ElementsAre("x"));
}

TEST_F(Threads, AckWhatIsDoneThoughTheNextHandlerIsSlow) {
    app.queue(name, {.prefetch = 100}).publish_all(Texts{"quick", "quick", "quick", "slow"});
    app.on(name, [&](const std::string& body) {
        if (body == "slow") gate.wait();
    });
    const auto worker = app.start();
    EXPECT_TRUE(eventually([&] {
        const auto stats = queue.stats();
        return stats.ready == 0U && stats.in_flight == 1U;
    }));
    gate.open();
}

TEST_F(Threads, KeepTheirMessagePastATimeoutAndFailLiveness) {
    app.queue(name, {.concurrency = 2, .retry = {.attempts = 1}, .timeout = 20ms}).publish("x");
    app.on(name, [&](const Message&, Context& context) {
        await(context.stop_token());
        seen.add("fired");
        gate.wait();
    });
    auto worker = app.start({.drain = true});
    seen.await(1);
    EXPECT_FALSE(worker.health().live);
    EXPECT_EQ(queue.stats().in_flight, 1U);
    gate.open();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_EQ(take(dead_letters, 1).at(0).dead_letter().value().reason, "timed out after 20ms");
}

TEST_F(Threads, ThatIgnoreATimeoutAndFinishHaveSucceeded) {
    app.queue(name, {.timeout = 1ms}).publish("x");
    app.on(name, [&](const Message&) { gate.wait(); });
    auto worker = app.start({.drain = true});
    EXPECT_TRUE(eventually([&] { return !worker.health().live; }));
    gate.open();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_EQ(worker.health().handles.at(0).handled, 1U);
}

TEST_F(Threads, DoNotCountAnAttemptThatStoppingCutShort) {
    app.queue(name, {.concurrency = 2, .retry = {.attempts = 1}}).publish_all(Texts{"stopping", "grace"});
    app.on(name, [&](const std::string& body, Context& context) {
        seen.add(body);
        if (body == "grace") return await(context.stop_token());
        await(context.stopping());
        throw std::runtime_error{"interrupted"};
    });
    {
        auto worker = app.start({.grace = 50ms});
        seen.await(2);
        worker.stop();
        EXPECT_FALSE(worker.health().ready);
        EXPECT_EQ(worker.wait(), 1);
    }
    EXPECT_EQ(queue.stats().dead, 0U);
    for (const auto& message : take(queue, 2)) EXPECT_EQ(message.attempt(), 1);
}

TEST_F(Threads, HandBackAHeldRetryRatherThanWaitForIt) {
    app.queue(name, {.retry = {.backoff = 1h, .hold = true}}).publish("x");
    app.on(name, [](const Message&) { return Outcome::error("no"); });
    auto worker = app.start();
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).retried == 1; }));
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(left_in(name), ElementsAre("x"));
}

TEST_F(Threads, MayBeOutlivedByACompletionAndOutliveTheirApp) {
    std::optional<millrace::Completion> completion;
    app.queue(name).publish("x");
    app.on(name, [&](const Message&, Context& context) {
        completion = context.defer();
        seen.add("deferred");
    });
    {
        const auto worker = app.start({.grace = 20ms});
        app = {};
        seen.await(1);
    }
    EXPECT_TRUE(completion->stop_token().stop_requested());
    EXPECT_EQ(error_of([&] { completion->publish(name, "late"); }), millrace::ErrorCode::unavailable);
    completion->complete();
    EXPECT_THAT(left_in(name), ElementsAre("x"));
}

TEST_F(Threads, HandBackTheirHoardDuringALongJob) {
    app.queue(name).publish_all(numbers(10'000));
    app.on(name, [&](int number) {
        if (number == 9000) seen.add("long"), gate.wait();
    });
    const auto worker = app.start();
    seen.await(1);
    EXPECT_TRUE(eventually([&] { return queue.stats().in_flight == 1U; }));
    gate.open();
}

TEST_F(Threads, KeepAKeysLaterMessagesUntilItsRunningOneIsOver) {
    app.queue(name, {.ordered = true, .prefetch = 5}).publish_all(numbers(3), {.key = "k"});
    app.on(name, [&](const Message&) { seen.add("running"), gate.wait(); });
    auto worker = app.start();
    seen.await(1);
    worker.stop();
    EXPECT_THAT(left_in(name), ElementsAre());
    gate.open();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(take_bodies(queue, 2), ElementsAre("1", "2"));
}

TEST_F(Threads, NeedNoGraceWhenNothingIsRunning) {
    app.queue(name).publish("x");
    app.on(name, [](const Message&) {});
    EXPECT_EQ(app.start({.drain = true, .grace = 0s}).wait(), 0);
}

TEST_F(Threads, FailForAPublishThatNobodyHeardHadFailed) {
    const auto missing = app.queue("missing", {.url = url_with("declare=false"), .destination = name + "x"});
    app.queue(name).publish("x");
    app.on(name, [&](const Message& message) { missing.publish_async(message); });
    EXPECT_EQ(app.run({.drain = true}), 1);
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr("nothing flushed it")));
}

TEST_F(Threads, HandBackTheirHoardWhenTheHandlerTurnsSlow) {
    std::atomic<int> count = 0;
    app.queue(name).publish_all(numbers(20'000));
    app.on(name, [&](const Message&) {
        if (++count > 10'000) std::this_thread::sleep_for(100ms);
    });
    const auto worker = app.start();
    EXPECT_TRUE(eventually([&] { return count > 10'000 && queue.stats().in_flight.value() <= 4; }));
}

}  // namespace
}  // namespace conformance
