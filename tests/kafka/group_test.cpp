// Commits and rebalances.

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace kafka_test {
namespace {

using millrace::Message;
using millrace::driver::Backlog;
using testing::ElementsAre;
using testing::IsEmpty;

class Groups : public OnKafka {
protected:
    /// Over four partitions.
    void publish_keyed(const Texts& bodies) const {
        const auto wide = millrace::connect(url_with("partitions=4")).queue(name);
        for (const auto& body : bodies) wide.publish_async(body, {.key = body});
        wide.flush();
    }

    static Texts distinct(const Seen& seen) {
        const auto all = seen.now();
        const std::set<std::string> unique(all.begin(), all.end());
        return sorted({unique.begin(), unique.end()});
    }
};

TEST_F(Groups, NeverCommitPastASlowRecordAndRepeatOnlyThatOne) {
    queue.publish_all(numbers(10));
    {
        Member member{url, {.name = name}, 10};
        const auto items = member.await(10);
        member.consumer->settle(acks(std::span{items}.subspan(1)));
        member.probe();
        EXPECT_EQ(committed(), 0);
        EXPECT_EQ(queue.stats().ready, 1U);
    }
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("0"));
    EXPECT_THAT(queue.receive(1, a_moment), IsEmpty());
    EXPECT_EQ(committed(), 10);
}

TEST_F(Groups, CommitTheLastAcksAtEveryClose) {
    for (int round = 1; round <= 15; ++round) {
        queue.publish("x");
        Member member{url_with("auto.commit.interval.ms=60000"), {.name = name}, 1};
        member.consumer->settle(acks(member.await(1)));
        EXPECT_TRUE(member.consumer->close(std::chrono::steady_clock::now() + patience));
        ASSERT_EQ(committed(), round);
    }
}

TEST_F(Groups, NeverCommitAFailedRecordUntilItsDeadLetterIsConfirmed) {
    queue.publish_all(numbers(2));
    Seen seen;
    auto app = make_app();
    app.queue(name, {.url = url_with("declare=false")});
    app.on(name, [&](const Message& message) {
        seen.add(message.body());
        return message.body() == "0" ? millrace::Outcome::reject("no") : millrace::Outcome::ok();
    });
    auto worker = app.start();
    seen.await(2);
    worker.stop();
    worker.wait();
    EXPECT_LE(committed(), 0);

    dead_letters.declare();
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    EXPECT_THAT(take_bodies(dead_letters, 1), ElementsAre("0"));
    EXPECT_EQ(committed(), 2);
}

TEST_F(Groups, PassTransactionMarkersAndAbortedRecords) {
    queue.declare();
    const auto producer = plain_client(RD_KAFKA_PRODUCER, {{"transactional.id", name}});
    const millrace::kafka::TopicHandle topic{rd_kafka_topic_new(producer.get(), name.c_str(), nullptr)};
    ASSERT_EQ(rd_kafka_init_transactions(producer.get(), 30'000), nullptr);
    for (std::string body : {"kept", "aborted", "kept too", "aborted"}) {
        ASSERT_EQ(rd_kafka_begin_transaction(producer.get()), nullptr);
        rd_kafka_produce(topic.get(), 0, RD_KAFKA_MSG_F_COPY, body.data(), body.size(), nullptr, 0, nullptr);
        rd_kafka_flush(producer.get(), 30'000);
        const auto end = body == "aborted" ? rd_kafka_abort_transaction : rd_kafka_commit_transaction;
        ASSERT_EQ(end(producer.get(), 30'000), nullptr);
    }
    EXPECT_THAT(take_bodies(queue, 2), ElementsAre("kept", "kept too"));
    EXPECT_TRUE(eventually([&] { return committed() == 8; }));
    EXPECT_EQ(queue.stats().ready, 0U);
}

TEST_F(Groups, AreNotRewoundByAnAckFromBeforeARebalance) {
    queue.publish_all(numbers(100));
    // Of two members, the one whose id sorts first gets a lone partition.
    Member first{url_with("client.id=b"), {.name = name}, 6};
    const auto stale = first.await(6);
    {
        Member second{url_with("client.id=a"), {.name = name}, 100};
        second.consumer->settle(acks(second.await(100)));
        EXPECT_TRUE(second.consumer->close(in(patience)));
    }
    EXPECT_EQ(first.inbox.told().losses, 1);
    queue.publish("after");
    EXPECT_EQ(first.await(7).back().token.sequence, 100U);
    first.consumer->settle(acks(stale));
    EXPECT_TRUE(first.consumer->close(in(patience)));
    EXPECT_EQ(committed(), 100);
}

TEST_F(Groups, KeepAMemberThatIsBusyForLongerThanThePollInterval) {
    queue.publish_all(numbers(5000));
    Member member{url_with("max.poll.interval.ms=3000&session.timeout.ms=3000"), {.name = name}, 2};
    const auto items = member.await(2);
    std::this_thread::sleep_for(4500ms);
    member.consumer->settle(acks(items));
    EXPECT_EQ(member.await(4).back().token.sequence, 3U);
    EXPECT_EQ(member.inbox.told().losses, 0);
}

using Slowly = Groups;

TEST_F(Slowly, AWorkerWithEverySlotBusyKeepsItsPartitionsAndLeavesTheBacklogOnTheBroker) {
    const auto resident = [] {
        std::int64_t all = 0, pages = 0;
        std::ifstream{"/proc/self/statm"} >> all >> pages;
        return pages * sysconf(_SC_PAGESIZE);
    };
    constexpr int count = 4000;
    const std::string body(50'000, 'x');
    {
        // A narrow stream, so that publishing leaves no free memory behind for the worker to grow into.
        const auto wide = millrace::connect(url_with("partitions=4")).queue(name);
        for (int i = 0; i < count; ++i) {
            wide.publish_async(body, {.key = std::to_string(i)});
            if (i % 100 == 99) wide.flush();
        }
    }
    Seen seen;
    std::atomic<bool> busy = true;
    auto app = make_app();
    app.queue(name, {.url = url_with("max.poll.interval.ms=10000&session.timeout.ms=6000"), .concurrency = 4});
    app.on(name, [&](const Message& message, millrace::Context& context) {
        seen.add(message.key());
        busy.wait(true);
        EXPECT_FALSE(context.stop_token().stop_requested());
    });
    const auto before = resident();
    auto worker = app.start();
    seen.await(4);
    std::this_thread::sleep_for(30s);
    EXPECT_LT(resident() - before, count * std::ssize(body) / 2);
    busy = false;
    busy.notify_all();
    EXPECT_TRUE(eventually([&] { return queue.stats().ready == 0U; }));
    EXPECT_TRUE(sorted(seen.now()) == numbers(count));
    EXPECT_THAT(log.now(), testing::Not(testing::Contains(testing::HasSubstr("trying again"))));
}

class Rebalances : public Groups, public testing::WithParamInterface<const char*> {};

TEST_P(Rebalances, LeaveASaturatedWorkerAbleToDrainEveryPartition) {
    const auto assignor = url_with(std::string{"partition.assignment.strategy="} + GetParam());
    publish_keyed(numbers(4000));
    Seen seen;
    Gate gate;
    auto app = make_app();
    app.queue(name, {.url = assignor});
    app.on(name, [&](const Message& message) {
        seen.add(message.body());
        gate.wait();
    });
    auto worker = app.start();
    seen.await(1);
    Member{assignor, {.name = name}, 1}.await(1);
    gate.open();
    EXPECT_TRUE(eventually([&] { return distinct(seen).size() == 4000; })) << testing::PrintToString(log.now());
    EXPECT_TRUE(eventually([&] { return queue.stats().ready == 0U; }));
    EXPECT_THAT(log.now(), testing::Not(testing::Contains(testing::HasSubstr("trying again"))));
}

INSTANTIATE_TEST_SUITE_P(With, Rebalances, testing::Values("range", "cooperative-sticky"));

TEST_F(Groups, AreLeftByAnIdleReceiverWhenAnotherJoins) {
    publish_keyed(numbers(41));
    take(queue, 1);
    EXPECT_EQ(take(millrace::connect(url).queue(name), 40).size(), 40U);
    queue.publish("back");
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("back"));
}

TEST_F(Groups, AreNotDisturbedByAPeek) {
    queue.publish_all(numbers(3));
    Member member{url, {.name = name}, 3};
    const auto items = member.await(3);
    member.consumer->settle(acks({&items.at(1), 1}));
    member.probe();
    const auto peeked = queue.peek(5, patience);
    ASSERT_EQ(peeked.size(), 2U);
    EXPECT_EQ(peeked[1].body(), "2");
    EXPECT_EQ(member.probe(), Backlog::none);
    EXPECT_EQ(member.inbox.told().losses, 0);
    EXPECT_EQ(queue.stats().ready, 2U);
}

TEST_F(Groups, NeverCommitPastWhatIsKeptAndDoNotCountItAsLeft) {
    queue.publish_all(numbers(3000));
    for (const bool looking : {true, false}) {
        Member member{url, {.name = name, .looking = looking}, 1000};
        for (std::size_t at = 0; at < 3000; at += 1000) {
            const auto items = member.await(at + 1000);
            member.consumer->settle((looking || at == 1000 ? keeps : acks)(std::span{items}.subspan(at, 1000)));
        }
        EXPECT_EQ(member.probe(), Backlog::none);
        EXPECT_TRUE(member.consumer->close(in(patience)));
    }
    EXPECT_EQ(committed(), 1000);
    EXPECT_EQ(queue.stats().ready, 1000U);
}

TEST_F(Groups, SayWhetherRecordsAreLeftEvenWithAWindowOfZero) {
    Member member{url, {.name = name}, 0};
    EXPECT_EQ(member.probe(), Backlog::none);
    queue.publish("one");
    EXPECT_EQ(member.probe(), Backlog::some);
    EXPECT_THAT(member.inbox.told().items, IsEmpty());
}

TEST_F(Groups, ThatStartAtTheNewestKeepThatPlace) {
    const auto newest = [&] {
        return millrace::connect(url).topic(name, {.group = name, .start_from = millrace::StartFrom::newest});
    };
    queue.publish("before");
    EXPECT_THAT(newest().receive(1, 0s), IsEmpty());
    queue.publish("while away");
    EXPECT_THAT(take_bodies(newest(), 1), ElementsAre("while away"));
}

TEST_F(Groups, ThatAreEphemeralLeaveNothingBehind) {
    {
        const auto topic = millrace::connect(url).topic(name, {.group = millrace::ephemeral});
        topic.declare();
        topic.publish("now");
        EXPECT_THAT(take_bodies(topic, 1), ElementsAre("now"));
    }
    EXPECT_THAT(groups(), testing::Not(testing::Contains(testing::StartsWith("ephemeral"))));
}

TEST_F(Groups, AndProducersKeepTheirDeadlinesOnAFrozenBroker) {
    const auto brokers = [](const char* verb) {
        return std::system((std::string{"\"$BROKER_SCRIPT\" "} + verb + " kafka").c_str());
    };
    // The test would outlast its own time limit if anything waited for the socket to time out.
    Member member{url_with("socket.timeout.ms=300000"), {.name = name}, 1};
    Recorder outbox;
    auto producer = member.driver->produce({.name = name}, millrace::driver::Declare::yes, outbox);
    const millrace::driver::Outgoing message{.record = {.body = "x"}};
    producer->send({&message, 1}, in(patience));
    const auto items = member.await(1);

    ASSERT_EQ(brokers("freeze"), 0);
    member.consumer->settle(acks(items));
    producer->send({&message, 1}, in(1h));
    EXPECT_FALSE(member.consumer->close(in(a_moment)));
    producer->close(in(a_moment));
    producer.reset();
    member.consumer.reset();
    member.driver.reset();
    ASSERT_EQ(brokers("thaw"), 0);

    const auto receipt = outbox.told().receipts.at(1).value();
    EXPECT_EQ(receipt.code(), ErrorCode::timeout);
    EXPECT_TRUE(receipt.may_arrive());
}

}  // namespace
}  // namespace kafka_test
