#include "fixture.hpp"

namespace aws_test {
namespace {

using millrace::Context;
using millrace::Message;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Receives : public BehindStub {
protected:
    bool await_polls(std::size_t count) const {
        return eventually([&] { return stub->asked("ReceiveMessage").size() >= count; });
    }

    int member_of_poll(std::size_t index, const char* member) const {
        return Json::parse(stub->asked("ReceiveMessage").at(index).body).at(member).as<int>();
    }
};

TEST_F(Receives, KeepMessagesHiddenWhileTheyWaitForASlot) {
    create_queue(name, Json::object({{"VisibilityTimeout", "3"}}));
    queue.publish_all(numbers(10));
    conformance::Gate gate;
    auto app = app_on(url_with("poll_wait=1s"), {.prefetch = 10});
    app.on(name, [&](const Message& message) {
        EXPECT_EQ(message.deliveries(), 1);
        gate.wait();
    });
    auto worker = app.start();
    seen.await(1);
    EXPECT_THAT(queue.receive(10, 4s), IsEmpty());
    gate.open();
    EXPECT_EQ(sorted(seen.await(10)), numbers(10));
    EXPECT_EQ(stop(worker), 0);
}

TEST_F(Receives, TellTheHandlerWhenALeaseHasRunOut) {
    create_queue(name, Json::object({{"VisibilityTimeout", "3"}}));
    queue.publish("slow");
    auto app = app_on(through([](const Asked& asked) {
        return asked.action() == "ChangeMessageVisibilityBatch" ? std::optional{Answer{503}} : std::nullopt;
    }));
    app.on(name, [](const Message& message, Context& context) {
        EXPECT_TRUE(message.deliveries() == 2 || eventually([&] { return context.stop_token().stop_requested(); }));
    });
    auto worker = app.start();
    EXPECT_THAT(seen.await(2), ElementsAre("slow", "slow"));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_EQ(stub->asked("DeleteMessageBatch").size(), 1U);
}

TEST_F(Receives, AskForNoMoreThanTheWindowAndForAShortLease) {
    create_queue(name, Json::object({{"VisibilityTimeout", "3600"}}));
    queue.publish_all(numbers(20));
    const auto held = millrace::connect(through({})).queue(name).receive(13, 10s);
    EXPECT_EQ(held.size(), 13U);
    ASSERT_EQ(stub->asked("ReceiveMessage").size(), 2U);
    EXPECT_EQ(member_of_poll(0, "MaxNumberOfMessages"), 10);
    EXPECT_EQ(member_of_poll(1, "MaxNumberOfMessages"), 3);
    EXPECT_EQ(member_of_poll(0, "VisibilityTimeout"), 20);
}

TEST_F(Receives, OfWhatIsThereLeaveNoLongPollToWaitOut) {
    queue.publish_all(numbers(3));
    EXPECT_EQ(millrace::connect(through({})).queue(name).receive(10, 10s).size(), 3U);
    EXPECT_EQ(member_of_poll(0, "WaitTimeSeconds"), 1);
    EXPECT_EQ(member_of_poll(1, "WaitTimeSeconds"), 0);
}

TEST_F(Receives, RepeatADeleteThatFailedInsideItsBatch) {
    queue.publish("once");
    const auto where = through([this](const Asked& asked) -> std::optional<Answer> {
        if (asked.action() != "DeleteMessageBatch" || faults++ > 0) return std::nullopt;
        return Answer{200, R"({"Failed":[{"Id":"0","SenderFault":false,"Code":"InternalError"}]})"};
    });
    EXPECT_THAT(take_bodies(millrace::connect(where).queue(name), 1), ElementsAre("once"));
    EXPECT_EQ(faults, 2);
    EXPECT_EQ(queue.stats().in_flight, 0U);
}

TEST_F(Receives, EndAWorkerThatMayNotDelete) {
    queue.publish("for ever");
    auto app = app_on(through([](const Asked& asked) {
        return asked.action() == "DeleteMessageBatch" ? std::optional{sqs_error(403, "AccessDenied")} : std::nullopt;
    }));
    EXPECT_EQ(app.start().wait(), 1);
    EXPECT_THAT(log.now(), Contains(HasSubstr("sqs:DeleteMessageBatch failed: AccessDenied")));
}

TEST_F(Receives, WaitOutALongPollButNotADeadOne) {
    const auto silent_once = [this](const Asked& asked) {
        return asked.action() == "ReceiveMessage" && faults++ == 0 ? std::optional{Answer{Answer::never}}
                                                                   : std::nullopt;
    };
    auto cut_off = app_on(through(silent_once), {.destination = name + "-other"});
    auto patient = app_on(url_with("poll_wait=20s"), {.prefetch = 1});
    patient.on(name, [](const Message&, Context& context) {
        eventually([&] { return context.stopping().stop_requested(); });  // So that it opens no second poll.
    });
    auto first = cut_off.start();
    auto second = patient.start();
    ASSERT_TRUE(await_polls(1));
    broker.queue(name + "-other").publish("after the silence");
    seen.await(1);
    queue.publish("late in the poll");
    EXPECT_THAT(seen.await(2), ElementsAre("after the silence", "late in the poll"));
    EXPECT_THAT(log.now(), Contains(HasSubstr("no answer in")).Times(1));
}

TEST_F(Receives, ThatAreOpenAtAStopGiveBackWhatTheyBring) {
    auto app = app_on(through({}, "&poll_wait=20s"), {.concurrency = 2});
    conformance::Gate gate;
    app.on(name, [&](const Message&, Context& context) {
        eventually([&] { return context.stopping().stop_requested(); });
        gate.open();
    });
    queue.publish("running");
    auto worker = app.start();
    seen.await(1);
    ASSERT_TRUE(await_polls(2));
    worker.stop();
    gate.wait();
    queue.publish("late");
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_THAT(seen.now(), ElementsAre("running"));
    EXPECT_EQ(queue.stats().in_flight, 0U);
    EXPECT_THAT(left_in(name), ElementsAre("late"));
}

TEST_F(Receives, SpendOneReceiveOfARedrivePolicyOnAStop) {
    const std::string policy = R"({"maxReceiveCount":9,"deadLetterTargetArn":"arn:aws:sqs:us-east-1:000000000000:x"})";
    create_queue(name, Json::object({{"RedrivePolicy", policy}}));
    EXPECT_TRUE(capabilities().limits_deliveries);
    queue.publish_all(numbers(3));
    auto app = app_on(through({}), {.prefetch = 20});
    app.on(name,
           [](const Message&, Context& context) { eventually([&] { return context.stopping().stop_requested(); }); });
    auto worker = app.start();
    seen.await(1);
    ASSERT_TRUE(await_polls(2));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(conformance::take(queue, 2),
                ElementsAre(testing::Property(&Message::deliveries, 2), testing::Property(&Message::deliveries, 2)));
}

TEST_F(Receives, GoOnAfterThrottlingAndInAQueueThatWasMadeAgain) {
    const auto location = create_queue(name, Json::object());
    auto app = app_on(through([this](const Asked& asked) {
        const bool throttled = asked.action() == "ReceiveMessage" && faults++ < 2;
        return throttled ? std::optional{sqs_error(403, "RequestThrottled")} : std::nullopt;
    }));
    auto worker = app.start();
    ASSERT_TRUE(await_polls(4));
    forward("DeleteQueue", Json::object({{"QueueUrl", location}}).dump());
    ASSERT_TRUE(eventually([&] { return stub->asked("CreateQueue").size() == 2; })) << "its dead letters, and itself";
    queue.publish("anew");
    EXPECT_THAT(seen.await(1), ElementsAre("anew"));
    EXPECT_EQ(stop(worker), 0);
}

}  // namespace
}  // namespace aws_test
