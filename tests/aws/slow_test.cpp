// Leases, polls and credentials, for as long as they last on AWS.

#include "drivers/aws/leases.hpp"
#include "drivers/aws/settings.hpp"
#include "fixture.hpp"
#include "kafka/recorder.hpp"

namespace aws_test {
namespace {

using millrace::Instant;
using millrace::Message;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Slowly = BehindStub;

/// The visibility timeout in the first entry of a batch.
std::chrono::seconds term_in(const Asked& asked) {
    return std::chrono::seconds{Json::parse(asked.body).at("Entries")[0]["VisibilityTimeout"].as<int>()};
}

/// Refuses to hide a message past 12 hours from its receipt, as SQS does.
std::optional<Answer> past_the_cap(const Asked& asked, Instant received, std::atomic<int>& refusals) {
    if (asked.action() != "ChangeMessageVisibilityBatch" || steady_clock::now() + term_in(asked) <= received + 12h)
        return std::nullopt;
    ++refusals;
    return Answer{200, R"({"Failed":[{"Id":"0","SenderFault":true,"Code":"InvalidParameterValue"}]})"};
}

TEST_F(Slowly, TwoWorkersHandleEachMessageOnceThoughItOutlastsItsVisibility) {
    create_queue(name, Json::object({{"VisibilityTimeout", "3"}}));
    queue.publish_all(numbers(10));
    const auto slow_app = [&] {
        auto app = app_on(url_with("poll_wait=1s"), {.prefetch = 5});
        app.on(name, [](const Message& message) {
            EXPECT_EQ(message.deliveries(), 1);
            std::this_thread::sleep_for(5s);
        });
        return app;
    };
    auto one = slow_app(), other = slow_app();
    auto first = one.start(), second = other.start();
    seen.await(6);
    seen.await(10);
    EXPECT_EQ(stop(first), 0);
    EXPECT_EQ(stop(second), 0);
    EXPECT_EQ(sorted(seen.now()), numbers(10));
    EXPECT_EQ(queue.stats().ready, 0U);
    EXPECT_EQ(queue.stats().in_flight, 0U);
}

TEST_F(Slowly, AFifoRetryInADayIsHeldInShortLeasesAndSaysThatItIsCutShort) {
    const auto fifo = name + ".fifo";
    create_queue(fifo, Json::object({{"FifoQueue", "true"}, {"VisibilityTimeout", "3"}}));
    broker.queue(fifo).publish("tomorrow", {.key = "k"});
    const auto capped = [this, start = steady_clock::now()](const Asked& asked) {
        return past_the_cap(asked, start, faults);
    };
    auto app = app_on(through(capped), {.destination = fifo});
    app.on(name, [](const Message&) {
        std::this_thread::sleep_for(2s);
        return millrace::Outcome::retry_after(24h);
    });
    auto worker = app.start();
    ASSERT_TRUE(eventually([&] { return stub->asked("ChangeMessageVisibilityBatch").size() >= 5; }));
    EXPECT_THAT(log.now(), Contains(HasSubstr("will be cut short")));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_EQ(faults, 0);
    EXPECT_THAT(seen.now(), ElementsAre("tomorrow"));
    EXPECT_THAT(left_in(fifo), ElementsAre("tomorrow"));
}

/// Keeps one message hidden until its lease is lost.
class Holder final : public millrace::aws::Task {  // NOLINT(*-virtual-class-destructor): never deleted as a Task
public:
    Holder(millrace::aws::Client& client, Instant received) : leases_(client, inbox) {
        // One long term stands for all the renewals so far.
        leases_.attach("queue", std::chrono::ceil<std::chrono::seconds>(steady_clock::now() - received) + 3s);
        leases_.add("handle", received);
        leases_.attach("queue", 3s);
    }

    std::optional<Instant> step(Instant now) override {
        const auto next = leases_.step(now, {});
        if (leases_.unsettled() > 0) return next;
        leases_.abandon();
        return std::nullopt;
    }

    kafka_test::Recorder inbox;

private:
    millrace::aws::Leases leases_;
};

TEST_F(Slowly, ALeaseIsRenewedUpToTheTwelveHourCapAndThenGivenUp) {
    const auto start = steady_clock::now();
    const auto received = start + 5s - millrace::aws::longest_hold;
    const auto where = through([this, received](const Asked& asked) {
        return past_the_cap(asked, received, faults).value_or(Answer{200, R"({"Successful":[{"Id":"0"}]})"});
    });
    millrace::aws::Client client{
        millrace::aws::settings_of(millrace::Url::parse(where), millrace::aws::current_environment())};
    Holder holder{client, received};
    auto lock = client.lock();
    client.start(holder, lock);
    client.await(holder, lock);
    EXPECT_GE(steady_clock::now(), start + 5s);
    EXPECT_THAT(stub->asked("ChangeMessageVisibilityBatch"), Not(IsEmpty()));
    EXPECT_EQ(holder.inbox.told().losses, 1);
    EXPECT_EQ(faults, 0);
}

TEST_F(Slowly, TheLongestPollBringsALateMessageAndOneThatIsNeverAnsweredIsDropped) {
    const auto second_is_silent = [this](const Asked& asked) {
        return asked.action() == "ReceiveMessage" && ++faults == 2 ? std::optional{Answer{Answer::never}}
                                                                   : std::nullopt;
    };
    auto app = app_on(through(second_is_silent, "&poll_wait=20s"), {.prefetch = 1});
    app.on(name, [](const Message& message, millrace::Context& context) {
        // So that it opens no further poll.
        eventually([&] { return message.body() == "late" || context.stopping().stop_requested(); });
    });
    auto worker = app.start();
    ASSERT_TRUE(eventually([&] { return faults == 1; }));
    std::this_thread::sleep_for(15s);
    EXPECT_EQ(faults, 1);
    queue.publish("late");
    ASSERT_TRUE(eventually([&] { return faults == 2; }));

    queue.publish("after the silence");
    std::this_thread::sleep_for(20s);
    EXPECT_THAT(log.now(), Not(Contains(HasSubstr("no answer"))));
    EXPECT_THAT(seen.await(2), ElementsAre("late", "after the silence"));
    EXPECT_THAT(log.now(), Contains(HasSubstr("no answer in 25s")).Times(1));
    EXPECT_EQ(stop(worker), 0);
}

TEST_F(Slowly, AWorkerOutlivesManyTokensAndLosesNothing) {
    const auto end = steady_clock::now() + 30s;
    work_on_tokens_of(5s, [&] { return steady_clock::now() >= end; });
    EXPECT_GE(faults, 6);
}

}  // namespace
}  // namespace aws_test
