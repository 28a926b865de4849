// Faults and limits that no real broker shows on demand, played by a driver that wraps memory:.

#include <atomic>
#include <thread>

#include "conformance/fixture.hpp"
#include "support/errors.hpp"

namespace conformance {
namespace {

namespace driver = millrace::driver;
using millrace::Context;
using millrace::Error;
using millrace::ErrorCode;
using millrace::Message;
using millrace::Outcome;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

struct Script {
    std::atomic<bool> refusing = false;
    Gate* confirms = nullptr;  ///< If set, they wait for it.
    std::atomic<int> failing_prepares = 0;
    std::atomic<driver::Inbox*> inbox = nullptr;
    millrace::Duration max_delay = 1h, max_hold = 1h;
};

class Producer final : public driver::Producer {
public:
    Producer(Script& script, std::unique_ptr<driver::Producer> real, driver::Outbox& outbox)
        : script_(script), real_(std::move(real)), outbox_(outbox) {}

    void send(std::span<const driver::Outgoing> messages, millrace::Deadline deadline) override {
        if (script_.confirms != nullptr) {
            late_ = std::jthread{[this, ticket = messages.front().ticket] {
                script_.confirms->wait();
                outbox_.confirmed(std::array{driver::Receipt{ticket}});
            }};
            return;
        }
        if (!script_.refusing) return real_->send(messages, deadline);
        const Error error{ErrorCode::denied, "writes are refused"};
        for (const auto& message : messages) outbox_.confirmed(std::array{driver::Receipt{message.ticket, &error}});
    }

    void close(millrace::Deadline deadline) override { real_->close(deadline); }

private:
    Script& script_;
    std::unique_ptr<driver::Producer> real_;
    driver::Outbox& outbox_;
    std::jthread late_;
};

class Driver final : public driver::Driver {
public:
    explicit Driver(Script& script) : script_(script) {}

    driver::Capabilities prepare(const driver::Address& address, driver::Declare declare,
                                 millrace::Deadline deadline) override {
        if (script_.failing_prepares-- > 0) throw Error{ErrorCode::unavailable, "not up yet"};
        auto capabilities = real_->prepare(address, declare, deadline);
        capabilities.max_delay = script_.max_delay;
        capabilities.max_hold = script_.max_hold;
        return capabilities;
    }

    std::unique_ptr<driver::Consumer> consume(const driver::Address& address, driver::Declare declare,
                                              driver::Inbox& inbox) override {
        script_.inbox = &inbox;
        return real_->consume(address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare declare,
                                              driver::Outbox& outbox) override {
        return std::make_unique<Producer>(script_, real_->produce(address, declare, outbox), outbox);
    }

    driver::Depth depth(const driver::Address& address, millrace::Deadline deadline) override {
        return real_->depth(address, deadline);
    }

private:
    Script& script_;
    std::unique_ptr<driver::Driver> real_ = driver::open(millrace::Url::parse("memory:"));
};

class Faults : public OnBroker {
protected:
    Faults() {
        driver::add(name, [this](const millrace::Url&) { return std::make_unique<Driver>(script); });
    }

    millrace::Queue add_queue(millrace::HandleOptions options = {}) {
        options.url = name + ':';
        return app.queue(name, std::move(options));
    }

    bool logged(const std::string& words) const {
        return eventually([&] { return testing::Matches(Contains(HasSubstr(words)))(log.now()); });
    }

    Script script;
    Seen seen;
    millrace::App app = make_app();
};

TEST_F(Faults, LeaveTheOriginalUntilItsDeadCopyIsConfirmed) {
    add_queue().publish("x");
    app.on(name, [&](const Message&) {
        seen.add("ran");
        return Outcome::reject("no");
    });
    script.refusing = true;
    EXPECT_EQ(app.run({.drain = true}), 1);
    EXPECT_THAT(left_in(name), ElementsAre("x"));

    const auto worker = app.start();
    EXPECT_TRUE(eventually(
        [&] { return testing::Matches(Contains(HasSubstr("stays in its queue")).Times(testing::Ge(2)))(log.now()); }));
    EXPECT_EQ(queue.stats().in_flight, 1U);
    script.refusing = false;
    EXPECT_THAT(take_bodies(dead_letters, 1), ElementsAre("x"));
    EXPECT_EQ(seen.now().size(), 2U) << "once for each worker";
}

TEST_F(Faults, DoNotTimeOutAHandlerWhosePublishWaitsForTheBroker) {
    Gate confirms;
    add_queue({.timeout = 100ms}).publish("x");
    app.on(name, [&](const Message&, Context& context) {
        script.confirms = &confirms;
        context.publish(name, "never stored");
        seen.add("ran");
    });
    const auto worker = app.start();
    seen.await(1);
    std::this_thread::sleep_for(a_moment);
    EXPECT_TRUE(worker.health().live);
    confirms.open();
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).handled == 1; }));
}

TEST_F(Faults, CostABatchNoAttemptForTheLossOfOneMember) {
    add_queue({.retry = {.attempts = 1}}).publish_all(numbers(2));
    const auto handler = [&](std::span<const int> members, millrace::BatchContext& context) {
        if (members.size() == 1) return seen.add(std::to_string(members[0]));
        const auto token = context.stop_token();
        const driver::Token first{.lane = 100, .sequence = 1};  // What memory: gives its first delivery.
        script.inbox.load()->lost(first, first);
        if (eventually([&] { return token.stop_requested(); })) throw std::runtime_error{"cut short"};
    };
    app.on_batch(name, handler, {.max = 3, .wait = a_moment});
    const auto worker = app.start();
    EXPECT_THAT(seen.await(1), ElementsAre("1"));
}

TEST_F(Faults, LeaveAScheduleUnreadyUntilItsBrokerIsUp) {
    script.failing_prepares = 1'000'000;
    add_queue();
    app.schedule(name, "@yearly", 1);
    const auto worker = app.start();
    EXPECT_FALSE(worker.health().ready);
    script.failing_prepares = 0;
    EXPECT_TRUE(eventually([&] { return worker.health().ready; }));
}

TEST_F(Faults, SendATickAgainThatWasRefused) {
    script.refusing = true;
    add_queue();
    app.schedule(name, "@yearly", 1, {.missed = millrace::Missed::run_once});
    const auto worker = app.start();
    EXPECT_TRUE(logged("is late"));
    script.refusing = false;
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("1"));
}

TEST_F(Faults, HoldARetryThatCannotBeResent) {
    add_queue({.retry = {.backoff = 10ms}}).publish("x");
    app.on(name, [&](const Message& message) {
        seen.add(std::to_string(message.attempt()));
        return message.attempt() < 3 ? Outcome::error("no") : Outcome::ok();
    });
    script.refusing = true;
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("1", "2", "3"));
}

TEST_F(Faults, RetryAHandlerWhosePublishWasNotConfirmed) {
    app.queue(name, {.retry = {.attempts = 2, .backoff = 10ms}}).publish("x");
    app.queue("out", {.url = name + ':', .destination = name + "out"});
    app.on(name, [](const Message&, Context& context) { context.publish("out", "y"); });
    script.refusing = true;
    EXPECT_EQ(app.run({.drain = true}), 0);
    const auto letter = take(dead_letters, 1).at(0).dead_letter().value();
    EXPECT_THAT(letter.reason, HasSubstr("writes are refused"));
    EXPECT_EQ(letter.attempts, 2);
}

TEST_F(Faults, DropTheSettlementOfAMessageThatTheBrokerTookBack) {
    add_queue({.prefetch = 2}).publish_all(numbers(2));
    app.on(name, [&](const Message& message, Context& context) {
        seen.add(message.body());
        EXPECT_TRUE(eventually([token = context.stop_token()] { return token.stop_requested(); }));
        return Outcome::reject("too late");
    });
    auto worker = app.start();
    seen.await(1);
    script.inbox.load()->lost({}, {.epoch = 1});
    EXPECT_TRUE(eventually([&] { return worker.health().handles.at(0).in_flight == 0; }));
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(seen.now(), ElementsAre("0"));
    EXPECT_EQ(left_in(name), numbers(2));
    EXPECT_EQ(queue.stats().dead, 0U);
}

TEST_F(Faults, DoNotHideAStuckHandler) {
    Gate gate;
    add_queue({.timeout = 100ms}).publish("x");
    app.on(name, [&](const Message&) { seen.add("running"), gate.wait(); });
    const auto worker = app.start();
    seen.await(1);
    script.inbox.load()->lost({}, {.epoch = 1});
    EXPECT_TRUE(eventually([&] { return !worker.health().live; }));
    gate.open();
}

TEST_F(Faults, OfTheLinkAreWaitedOutUnlessTheyAreFinal) {
    add_queue();
    app.on(name, [&](const Message& message) { seen.add(message.body()); });
    script.failing_prepares = 2;
    auto worker = app.start();
    EXPECT_TRUE(worker.health().live);
    queue.publish("x");
    EXPECT_THAT(seen.await(1), ElementsAre("x"));
    EXPECT_TRUE(logged("not up yet; trying again"));

    const Error refusal{ErrorCode::denied, "no longer allowed"};
    script.inbox.load()->link(&refusal);
    EXPECT_EQ(worker.wait(), 1);
}

TEST_F(Faults, NeverLetADelayPastTheBrokersLongestComeEarly) {
    script.max_delay = 40ms;
    const auto limited = add_queue();
    app.on(name, [&](const Message& message) { seen.add(std::to_string(message.attempt())); });
    auto start = std::chrono::steady_clock::now();
    limited.publish("for receive", {.delay = 300ms});
    EXPECT_EQ(take(limited, 1).size(), 1U);
    EXPECT_GE(std::chrono::steady_clock::now() - start, 300ms);

    const auto worker = app.start();
    start = std::chrono::steady_clock::now();
    limited.publish("for a worker", {.delay = 1200ms});
    EXPECT_THAT(seen.await(1), ElementsAre("1"));
    EXPECT_GE(std::chrono::steady_clock::now() - start, 1200ms);
}

TEST_F(Faults, SayWhenAWaitThatAHandlerAsksForIsLongerThanTheBrokerAllows) {
    script.max_delay = 0s;
    add_queue().publish("x");
    app.on(name, [](const Message&) { return Outcome::retry_after(24h); });
    const auto worker = app.start();
    EXPECT_TRUE(logged("a wait of 1d will be cut short"));
}

TEST_F(Faults, RefuseAHoldThatTheBrokerWouldNotAllow) {
    script.max_hold = 1min;
    add_queue({.retry = {.hold = true}});
    app.on(name, [](const Message&) {});
    EXPECT_THAT([&] { const auto worker = app.start(); },
                support::fails_with(ErrorCode::unsupported, "held for 1m25s or more, and the broker allows 1m"));
}

}  // namespace
}  // namespace conformance
