// The runtime's promises, as far as a driver can break them.

#include <atomic>
#include <cstdlib>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::Context;
using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::IsEmpty;
using Clock = std::chrono::steady_clock;

class Workers : public OnBroker {
protected:
    /// Notes each body in `seen`.
    millrace::App recording_app(millrace::HandleOptions options = {}) {
        auto app = make_app();
        app.queue(name, std::move(options));
        app.on(name, [this](const Message& message) { seen.add(message.body()); });
        return app;
    }

    static int drain(millrace::App& app) { return app.start({.drain = true}).wait(); }

    static int stop(millrace::Worker& worker) {
        worker.stop();
        return worker.wait();
    }

    Texts distinct() const {
        const auto all = seen.now();
        const std::set<std::string> unique(all.begin(), all.end());
        return sorted({unique.begin(), unique.end()});
    }

    Seen seen;
};

TEST_F(Workers, DrainABacklogExactlyOnce) {
    queue.publish_all(numbers(3000));
    auto app = recording_app({.concurrency = 3});
    EXPECT_EQ(drain(app), 0);
    EXPECT_TRUE(sorted(seen.now()) == numbers(3000)) << seen.now().size();
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Workers, AckAndPublishFromManyThreadsAtOnce) {
    queue.publish_all(numbers(2000));
    auto app = recording_app({.concurrency = 16});
    app.queue("next", {.destination = name + "-next"});
    app.on(name, [](const Message& message, Context& context) { context.publish("next", message.body()); });
    EXPECT_EQ(drain(app), 0);
    EXPECT_TRUE(sorted(seen.now()) == numbers(2000)) << seen.now().size();
    EXPECT_TRUE(sorted(take_bodies(broker.queue(name + "-next"), 2000)) == numbers(2000));
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Workers, CompeteForOneQueue) {
    auto first_app = recording_app();
    auto second_app = recording_app();
    auto first = first_app.start();
    auto second = second_app.start();
    queue.publish_all(numbers(300));
    seen.await(300);
    EXPECT_EQ(stop(first), 0);
    EXPECT_EQ(stop(second), 0);
    EXPECT_EQ(distinct(), numbers(300));
    // A log may repeat what was in hand when its partitions moved.
    if (!capabilities().is_log) {
        EXPECT_EQ(seen.now().size(), 300U);
    }
}

TEST_F(Workers, FetchNoMoreThanTheirPrefetch) {
    queue.publish_all(numbers(20));
    Gate gate;
    auto app = recording_app({.prefetch = 4});
    app.on(name, [&](const Message&) { gate.wait(); });
    auto worker = app.start();
    const auto in_flight = [&] { return worker.health().handles.at(0).in_flight; };
    EXPECT_TRUE(eventually([&] { return in_flight() > 1; }));
    std::this_thread::sleep_for(a_moment);
    EXPECT_LE(in_flight(), 4U);
    gate.open();
    EXPECT_EQ(sorted(seen.await(20)), numbers(20));
}

class Retries : public Workers, public testing::WithParamInterface<bool> {};

TEST_P(Retries, CountAttemptsWaitAndEndAsADeadLetter) {
    std::vector<Clock::time_point> times;
    auto app = make_app();
    app.queue(name, {.retry = {.attempts = 3, .backoff = 150ms, .factor = 2, .hold = GetParam()}});
    app.on(name,
           [&](const Message& message) {
               times.push_back(Clock::now());
               seen.add(std::to_string(message.attempt()) + std::string{message.id()} + std::string{message.key()});
               throw std::runtime_error{"bank\nis down"};
           },
           {.name = "charge"});
    queue.publish("pay", {.key = "k", .headers = {{"a", "b"}}, .id = "-id-"});
    EXPECT_EQ(drain(app), 0);

    ASSERT_THAT(seen.now(), ElementsAre("1-id-k", "2-id-k", "3-id-k"));
    EXPECT_GE(times[1] - times[0], 150ms);
    EXPECT_GE(times[2] - times[1], 300ms);
    const auto message = take(dead_letters, 1).at(0);
    EXPECT_EQ(message.body(), "pay");
    EXPECT_EQ(message.key(), "k");
    EXPECT_EQ(message.id(), "-id-");
    EXPECT_EQ(message.headers(), (millrace::Headers{{"a", "b"}}));
    const auto letter = message.dead_letter().value();
    EXPECT_EQ(letter.reason, "bank\\nis down");
    EXPECT_EQ(letter.handler, "charge");
    EXPECT_EQ(letter.attempts, 3);
    EXPECT_EQ(letter.origin, name);
    EXPECT_THAT(left_in(name), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Waiting, Retries, testing::Bool(),
                         [](const auto& hold) { return hold.param ? "InTheWorker" : "OnTheBroker"; });

TEST_F(Workers, RetryForTheirOwnGroupOnly) {
    Seen audited;
    auto app = make_app({.retry = {.attempts = 2, .backoff = 10ms}});
    const auto topic = app.topic("mail", {.destination = name, .group = "mail"});
    app.topic("audit", {.destination = name, .group = "audit"});
    app.on("mail", [&](const Message& message) {
        seen.add(message.body());
        return Outcome::error("no");
    });
    app.on("audit", [&](const Message& message) { audited.add(message.body()); });
    auto worker = app.start();
    topic.publish("news");
    EXPECT_THAT(take_bodies(broker.queue(name + ".mail.dead"), 1), ElementsAre("news"));
    EXPECT_THAT(audited.await(1), ElementsAre("news"));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(seen.now(), ElementsAre("news", "news"));
}

TEST_F(Workers, GetAReleasedMessageAgainWithoutCountingIt) {
    auto app = make_app();
    app.queue(name, {.retry = {.attempts = 1}});
    app.on(name, [&](const Message& message) {
        seen.add(std::to_string(message.attempt()));
        return seen.now().size() < 25 ? Outcome::release() : Outcome::ok();
    });
    queue.publish("hot");
    auto worker = app.start();
    EXPECT_EQ(seen.await(25), Texts(25, "1"));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Workers, FinishWhatHasStartedAndHandBackTheRest) {
    queue.publish_all(numbers(10));
    auto app = recording_app({.prefetch = 10});
    app.on(name,
           [](const Message&, Context& context) { eventually([&] { return context.stopping().stop_requested(); }); });
    auto worker = app.start();
    const auto started = seen.await(1);
    EXPECT_EQ(stop(worker), 0);
    EXPECT_EQ(seen.now(), started);
    auto bodies = take_bodies(queue, 9);
    bodies.push_back(started.at(0));
    EXPECT_EQ(sorted(bodies), numbers(10));
}

TEST_F(Workers, LoseNothingWhenClosedUnderLoad) {
    queue.publish_all(numbers(2000));
    auto app = recording_app({.concurrency = 4});
    app.on(name, [](const Message&) { std::this_thread::sleep_for(200us); });
    for (const std::size_t count : {100, 400, 800}) {
        auto worker = app.start();
        seen.await(count);
        EXPECT_EQ(stop(worker), 0);
    }
    EXPECT_EQ(drain(app), 0);
    EXPECT_TRUE(distinct() == numbers(2000)) << distinct().size();
    if (!capabilities().is_log) {
        EXPECT_EQ(seen.now().size(), 2000U) << "a clean stop repeats nothing";
    }
}

TEST_F(Workers, TakeNothingWhilePaused) {
    auto app = recording_app();
    auto worker = app.start();
    worker.pause(name);
    queue.publish("later");
    std::this_thread::sleep_for(a_moment);
    EXPECT_THAT(seen.now(), IsEmpty());
    worker.resume(name);
    EXPECT_THAT(seen.await(1), ElementsAre("later"));
}

TEST_F(Workers, AckDeferredMessagesInAnyOrder) {
    queue.publish_all(numbers(50));
    std::vector<millrace::Completion> completions;
    auto app = make_app();
    app.queue(name);
    app.on(name, [&](const Message& message, Context& context) {
        completions.push_back(context.defer());
        seen.add(message.body());
    });
    auto worker = app.start();
    ASSERT_EQ(sorted(seen.await(50)), numbers(50));
    for (; !completions.empty(); completions.pop_back()) completions.back().complete();
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(left_in(name), IsEmpty());
}

// BROKER_INTERRUPT is a command that restarts the broker, or cuts its links, and returns once it is back.
TEST_F(Workers, RideOutABrokerRestart) {
    const bool embedded = millrace::Url::parse(url).hosts.empty();
    const char* interrupt = embedded ? "true" : std::getenv("BROKER_INTERRUPT");
    ASSERT_NE(interrupt, nullptr) << "set BROKER_INTERRUPT to a command that restarts the broker";

    const auto bodies = numbers(600);
    const auto patient = millrace::connect(url_with("publish_timeout=3m")).queue(name);
    patient.publish_all(std::span{bodies}.first(300));
    Gate gate;
    auto app = recording_app({.concurrency = 2, .prefetch = 20});
    app.on(name, [&](const Message&) {
        if (seen.now().size() > 100) gate.wait();
    });
    auto worker = app.start();
    seen.await(101);

    std::atomic<bool> back = false;
    std::jthread publisher{[&] {
        for (const auto& body : std::span{bodies}.subspan(300)) {
            patient.publish_async(body);
            if (!back) std::this_thread::sleep_for(20ms);
        }
    }};
    EXPECT_EQ(std::system(interrupt), 0);
    back = true;
    gate.open();
    publisher.join();
    patient.flush();

    const auto all_handled = [&] { return distinct().size() == bodies.size(); };
    EXPECT_TRUE(eventually(all_handled) || eventually(all_handled)) << distinct().size();
    EXPECT_TRUE(eventually([&] { return worker.health().ready; }));
    EXPECT_EQ(stop(worker), 0) << testing::PrintToString(log.now());
}

}  // namespace
}  // namespace conformance
