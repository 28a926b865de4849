// Where a reader starts in each partition.

#include <algorithm>

#include "fixture.hpp"
#include "mock_cluster.hpp"

namespace kafka_test {
namespace {

using millrace::driver::Address;
using millrace::driver::Backlog;
using testing::ElementsAre;

class Starts : public OnKafka {
protected:
    Address newest() const { return {.kind = Address::Kind::group, .name = name, .group = name, .from_newest = true}; }

    /// PARTITION:OFFSET of all that it has been given, once there are `count`.
    static Texts places(const Member& member, std::size_t count) {
        Texts all;
        for (const auto& item : member.await(count))
            all.push_back(std::to_string(item.token.lane) + ':' + std::to_string(item.token.sequence));
        return all;
    }
};

TEST_F(Starts, AtTheNewestAreCommittedForEveryPartitionBeforeAMemberIsUp) {
    millrace::connect(url_with("partitions=2")).queue(name).declare();
    append(plain_client(RD_KAFKA_PRODUCER), 1, "before");
    const Member member{url, newest(), 10};
    EXPECT_EQ(committed(0), 0);
    EXPECT_EQ(committed(1), 1);
}

TEST_F(Starts, AtTheNewestSkipNothingInAPartitionAddedWhileTheGroupWasStopped) {
    queue.publish("before");
    EXPECT_EQ((Member{url, newest(), 10}.probe()), Backlog::none);
    grow_topic(2);
    append(plain_client(RD_KAFKA_PRODUCER), 1, "while away");
    const Member member{url, newest(), 10};
    EXPECT_THAT(places(member, 1), ElementsAre("1:0"));
    EXPECT_EQ(member.driver->depth(newest(), in(patience)).ready, 1U);
}

TEST_F(Starts, KeepACommitThatIsPastAnOpenTransaction) {
    queue.publish_all(numbers(3));
    const auto producer = plain_client(RD_KAFKA_PRODUCER, {{"transactional.id", name}});
    ASSERT_EQ(rd_kafka_init_transactions(producer.get(), 30'000), nullptr);
    ASSERT_EQ(rd_kafka_begin_transaction(producer.get()), nullptr);
    append(producer, 0, "read by another client");
    append(producer, 0, "unread");
    commit(4);
    Member member{url, {.name = name}, 10};
    EXPECT_EQ(member.probe(), Backlog::none);
    ASSERT_EQ(rd_kafka_commit_transaction(producer.get(), 30'000), nullptr);
    EXPECT_THAT(places(member, 1), ElementsAre("0:4"));
}

TEST_F(Starts, AreAtTheOldestIfTheCommitIsPastTheLog) {
    queue.publish("only");
    commit(50);
    EXPECT_THAT(take_bodies(queue, 1), ElementsAre("only"));
}

// A broker on one node leads every partition, so this takes librdkafka's mock cluster.
TEST_F(Starts, DoNotWaitForAPartitionWithoutALeader) {
    const MockCluster cluster{name, 2};
    const auto servers = cluster.servers();
    for (const int partition : {0, 1})
        append(plain_client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", servers}}), partition, "x");
    cluster.set_leader(0, -1);

    const Member member{"kafka://" + servers + "?topic.metadata.refresh.interval.ms=500", {.name = name}, 10};
    EXPECT_THAT(places(member, 1), ElementsAre("1:0"));
    cluster.set_leader(0, 1);
    EXPECT_THAT(places(member, 2), ElementsAre("1:0", "0:0"));
}

TEST_F(Starts, OfAnEphemeralGroupOutlastARestartOfItsSession) {
    millrace::connect(url_with("partitions=2")).queue(name).declare();
    const auto producer = plain_client(RD_KAFKA_PRODUCER);
    append(producer, 0, "history");
    const Address ephemeral{.kind = Address::Kind::group, .name = name, .group = name, .ephemeral = true};
    const Member member{url_with("queued.max.messages.kbytes=1"), ephemeral, 0};

    // More than it fetches ahead, so it next asks for a record that is gone, which ends its session.
    for (int i = 0; i < 8; ++i) append(producer, 1, std::string(600'000, 'x'));
    delete_records(1);
    member.consumer->window({100, 1U << 24U});
    ASSERT_TRUE(eventually([&] { return member.inbox.told().down && member.inbox.told().up; }));

    append(producer, 0, "news");
    EXPECT_TRUE(eventually([&] { return std::ranges::count(places(member, 0), "0:1") > 0; }));
    EXPECT_THAT(places(member, 0), testing::Not(testing::Contains("0:0")));
}

}  // namespace
}  // namespace kafka_test
