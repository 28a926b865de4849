#include <map>

#include "fixture.hpp"
#include "kafka/recorder.hpp"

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

    /// A FIFO queue whose first receive has all of these, as AWS's may and the emulator's never does. A body is also
    /// its receipt handle, and starts with its group. The handle `lapsed` cannot be renewed.
    Fault one_receive_of(const Texts& bodies, const std::string& lapsed = "") {
        return [this, bodies, lapsed](const Asked& asked) -> std::optional<Answer> {
            auto good = Json::array();
            auto bad = Json::array();
            if (asked.action() == "ReceiveMessage" && faults++ == 0) {
                for (const auto& body : bodies) {
                    const auto group = Json::object({{"MessageGroupId", body.substr(0, 1)}});
                    good.push_back(Json::object(
                        {{"MessageId", body}, {"ReceiptHandle", body}, {"Body", body}, {"Attributes", group}}));
                }
                return Answer{200, Json::object({{"Messages", good}}).dump()};
            }
            if (!asked.action().ends_with("Batch")) return std::nullopt;
            const auto request = Json::parse(asked.body);
            for (const auto& entry : request.at("Entries")) {
                const auto handle = entry["ReceiptHandle"].as<std::string>();
                const bool deletes = asked.action() == "DeleteMessageBatch";
                if (deletes || entry["VisibilityTimeout"].as<int>() == 0)
                    settled.add((deletes ? "deleted " : "released ") + handle);
                (handle == lapsed ? bad : good).push_back(Json::object({{"Id", entry["Id"]}, {"SenderFault", true}}));
            }
            return Answer{200, Json::object({{"Successful", good}, {"Failed", bad}}).dump()};
        };
    }

    // The stub's threads use `settled`, which goes before the stub does.
    void TearDown() override { stub.reset(); }

    conformance::Seen settled;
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

TEST_F(Receives, HideWhatIsKeptOutsideTheWindowUntilTheyClose) {
    create_queue(name, Json::object({{"VisibilityTimeout", "3"}}));
    queue.publish_all(numbers(2000));
    kafka_test::Recorder inbox;
    const auto driver = millrace::driver::open(millrace::Url::parse(url));
    const auto consumer = driver->consume({.name = name, .looking = true}, millrace::driver::Declare::no, inbox);
    consumer->window({500, 1U << 24U, true});
    for (std::size_t at = 0; at < 2000; at += 500) {
        ASSERT_TRUE(eventually([&] { return inbox.told().items.size() == at + 500; }));
        const auto items = inbox.told().items;
        consumer->settle(kafka_test::keeps(std::span{items}.subspan(at)));
    }
    EXPECT_THAT(queue.receive(1, 6s), IsEmpty());
    // A poll that was open before a probe cannot answer it for sure, so this asks again as the runtime does.
    std::uint64_t ticket = 0;
    EXPECT_TRUE(eventually([&] {
        const auto told = inbox.told();
        if (told.probe == ticket) consumer->probe(++ticket);
        return told.probe > 0 && told.backlog == millrace::driver::Backlog::none;
    }));
    EXPECT_EQ(inbox.told().items.size(), 2000U);
    EXPECT_TRUE(consumer->close(steady_clock::now() + 30s));
    EXPECT_EQ(queue.stats().ready, 2000U);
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

TEST_F(Receives, OfAWholeFifoGroupRunInOrderThroughARetryWhileAnotherGroupFlows) {
    const Texts bodies{"A1", "A2", "A3", "A4", "A5", "B1", "B2", "B3", "B4", "B5"};
    auto app =
        app_on(through(one_receive_of(bodies)), {.destination = name + ".fifo", .concurrency = 4, .prefetch = 10});
    app.on(name, [&](const Message& message) {
        if (message.body() != "A2" || message.attempt() > 1) return millrace::Outcome::ok();
        EXPECT_EQ(settled.await(6).size(), 6U) << "A1, and all of B";
        return millrace::Outcome::retry_after(1s);
    });
    auto worker = app.start();
    EXPECT_THAT(settled.await(10), testing::AllOf(testing::SizeIs(10), testing::Each(HasSubstr("deleted"))));
    EXPECT_EQ(stop(worker), 0);
    std::map<char, std::string> calls;
    for (const auto& body : seen.now()) calls[body[0]] += body[1];
    EXPECT_THAT(calls, ElementsAre(testing::Pair('A', "122345"), testing::Pair('B', "12345")));
    EXPECT_THAT(stub->asked("SendMessageBatch"), IsEmpty());
}

TEST_F(Receives, OfAWholeFifoGroupGoBackBehindAMessageThatIsLost) {
    create_queue(name + ".fifo", Json::object({{"FifoQueue", "true"}, {"VisibilityTimeout", "3"}}));
    auto app = app_on(through(one_receive_of({"A1", "A2", "A3"}, "A1")),
                      {.destination = name + ".fifo", .concurrency = 4, .prefetch = 10});
    app.on(name,
           [](const Message&, Context& context) { eventually([&] { return context.stop_token().stop_requested(); }); });
    auto worker = app.start();
    EXPECT_THAT(sorted(settled.await(2)), ElementsAre("released A2", "released A3"));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(seen.now(), ElementsAre("A1"));
}

TEST_F(Receives, NeverAskToBeHiddenPastTheTwelveHourCap) {
    queue.publish("tomorrow");
    auto app = app_on(through({}), {.retry = {.hold = true}});
    app.on(name, [](const Message&) { return millrace::Outcome::retry_after(24h); });
    auto worker = app.start();
    ASSERT_TRUE(eventually([&] { return !stub->asked("DeleteMessageBatch").empty(); }));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(stub->asked("SendMessageBatch").at(0).body, HasSubstr(R"("DelaySeconds":900,)"));
    EXPECT_THAT(stub->asked("ChangeMessageVisibilityBatch"), IsEmpty());

    auto fifo = app_on(url, {.destination = name + ".fifo", .retry = {.backoff = 24h, .max_backoff = 24h}});
    EXPECT_EQ(fifo.run({.drain = true}), 2);
    EXPECT_THAT(log.now(), Contains(HasSubstr("retry.max_backoff")));
}

TEST_F(Receives, GoOnThroughAProxysErrorAndAKeyThatIsBeingChanged) {
    auto app = app_on(through([this](const Asked& asked) -> std::optional<Answer> {
        const int number = asked.action() == "ReceiveMessage" ? ++faults : 0;
        if (number == 2) return Answer{404, "<html>"};
        return number == 3 ? std::optional{sqs_error(400, "UnrecognizedClientException")} : std::nullopt;
    }));
    auto worker = app.start();
    ASSERT_TRUE(await_polls(4));
    queue.publish("after");
    EXPECT_THAT(seen.await(1), ElementsAre("after"));
    EXPECT_EQ(stop(worker), 0);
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

TEST_F(Receives, AndSendsTakeNoRightButThoseThatTheDriverLists) {
    queue.declare();
    const auto driver = millrace::driver::open(millrace::Url::parse(url));
    std::string rights;
    for (const auto use : {millrace::driver::Use::publish, millrace::driver::Use::consume})
        rights += driver->needs({.name = name}, use).at(0).to_use + ',';
    {
        const auto own =
            millrace::connect(through([rights](const Asked& asked) {
                return allows(rights, asked.action()) ? std::nullopt : std::optional{sqs_error(403, "AccessDenied")};
            })).queue(name);
        own.publish("released, then acked");
        EXPECT_EQ(conformance::receive(own, 1).size(), 1U);
        EXPECT_EQ(conformance::take(own, 1).at(0).deliveries(), 2);
    }
    EXPECT_EQ(queue.stats().ready, 0U);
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
