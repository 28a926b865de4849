// What is sent to one group, and moving a group in time.

#include <thread>

#include "fixture.hpp"

namespace kafka_test {
namespace {

using millrace::driver::Address;
using millrace::driver::Backlog;
using millrace::driver::Declare;
using testing::ElementsAre;
using testing::IsEmpty;

class OneGroup : public OnKafka {
protected:
    Address group() const { return {.kind = Address::Kind::group, .name = name, .group = name}; }
    std::string retry_topic() const { return name + '.' + name + ".retry"; }

    millrace::Topic reader(const std::string& where, millrace::StartFrom start = millrace::StartFrom::oldest) const {
        return millrace::connect(where).topic(name, {.group = name, .start_from = start});
    }

    /// A worker of the group.
    millrace::App app_on(const std::string& where) {
        auto app = make_app();
        app.topic(name, {.url = where, .group = name});
        app.on(name, [this](const millrace::Message& message) { seen.add(message.body()); });
        return app;
    }

    void seek(millrace::Timestamp time) const {
        millrace::driver::open(millrace::Url::parse(url))->seek(group(), time, in(patience));
    }

    static millrace::Timestamp now() {
        return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::system_clock::now());
    }

    Seen seen;
};

using RetryTopics = OneGroup;
using Seeks = OneGroup;

TEST_F(RetryTopics, ReachARunningWorkerOfTheirOwnGroupOnly) {
    auto app = app_on(url_with("partitions=3"));
    auto worker = app.start();
    queue.publish("for all");
    seen.await(1);
    EXPECT_FALSE(send(group(), Declare::no));
    EXPECT_THAT(seen.await(2), ElementsAre("for all", "bare"));
    const auto other = broker.topic(name, {.group = name + "-other"});
    EXPECT_THAT(take_bodies(other, 1), ElementsAre("for all"));
    EXPECT_THAT(other.receive(1, a_moment), IsEmpty());
    EXPECT_TRUE(eventually([&] { return reader(url).stats().ready == 0U; }));
}

TEST_F(RetryTopics, AreCountedPeekedAndDrainedEvenFromTheNewest) {
    queue.publish("history");
    EXPECT_FALSE(send(group(), Declare::yes));
    const auto newest = reader(url, millrace::StartFrom::newest);
    EXPECT_EQ(newest.stats().ready, 1U);
    const auto peeked = newest.peek(5, patience);
    ASSERT_EQ(peeked.size(), 1U);
    EXPECT_EQ(peeked[0].id(), retry_topic() + ":0:0");
    EXPECT_FALSE(peeked[0].offset());
    {
        auto address = group();
        address.from_newest = true;
        EXPECT_EQ((Member{url, address, 0}.probe()), Backlog::some);
    }
    auto app = app_on(url);
    EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    EXPECT_THAT(seen.now(), ElementsAre("bare"));
    EXPECT_EQ(newest.stats().ready, 0U);
}

TEST_F(RetryTopics, TakeAOneOffRetry) {
    queue.publish("twice");
    const auto own = reader(url);
    receive(own, 1).at(0).retry_after(0s);
    EXPECT_EQ(take(own, 1).at(0).attempt(), 2);
    EXPECT_EQ(broker.topic(name, {.group = name + "-other"}).stats().ready, 1U);
}

TEST_F(RetryTopics, AreNotNeededButAreFoundOnceTheyExist) {
    queue.publish("first");
    auto app = app_on(url_with("declare=false"));
    auto worker = app.start();
    seen.await(1);
    EXPECT_EQ(send(group(), Declare::no).value().code(), ErrorCode::unroutable);
    EXPECT_TRUE(eventually([&] { return reader(url).stats().ready == 0U; }));
    EXPECT_FALSE(send(group(), Declare::yes));
    EXPECT_THAT(seen.await(2), ElementsAre("first", "bare"));
}

TEST_F(RetryTopics, MayBeDeletedUnderAWorker) {
    const Member member{url, group(), 10};
    delete_topic(retry_topic());
    EXPECT_TRUE(eventually([&] { return member.inbox.told().down && member.inbox.told().up; }));
    EXPECT_FALSE(send(group(), Declare::no));
    member.await(1);
}

TEST_F(RetryTopics, AreNotForAGroupThatIsEphemeralOrCannotNameOne) {
    auto spaced = group();
    spaced.group += " 2";
    auto ephemeral = group();
    ephemeral.ephemeral = true;
    EXPECT_TRUE(capabilities_of(group()).reaches_one_group);
    EXPECT_FALSE(capabilities_of(spaced).reaches_one_group);
    EXPECT_FALSE(capabilities_of(ephemeral).reaches_one_group);
    EXPECT_EQ(send(spaced, Declare::yes).value().code(), ErrorCode::invalid_argument);
    EXPECT_EQ(send(ephemeral, Declare::yes).value().code(), ErrorCode::unsupported);
    queue.publish("still read");
    Member{url, spaced, 1}.await(1);
}

TEST_F(Seeks, MoveAStoppedGroupForwardsAndBack) {
    create_topic(name, 2, {});
    const auto producer = plain_client(RD_KAFKA_PRODUCER);
    for (const int partition : {0, 1}) append(producer, partition, "old");
    const auto between = now();
    std::this_thread::sleep_until(between);
    append(producer, 0, "new");

    seek(between);
    EXPECT_THAT(take_bodies(reader(url), 1), ElementsAre("new"));
    EXPECT_EQ(reader(url).stats().ready, 0U);
    seek(millrace::Timestamp{-1ms});
    EXPECT_EQ(reader(url).stats().ready, 3U);
    seek(now() + 1h);
    EXPECT_EQ(committed(0), 2);
    EXPECT_EQ(committed(1), 1);
}

TEST_F(Seeks, AreRefusedWhileTheGroupHasMembersAndForgetWhatItFinishedOutOfOrder) {
    queue.publish_all(numbers(3));
    {
        Member member{url, group(), 3};
        const auto items = member.await(3);
        member.consumer->settle(acks(std::span{items}.subspan(1)));
        member.probe();
        EXPECT_THAT([&] { seek({}); }, fails_with(ErrorCode::invalid_argument, "stop its workers"));
        EXPECT_EQ(reader(url).stats().ready, 1U);
        EXPECT_TRUE(member.consumer->close(in(patience)));
    }
    seek({});
    EXPECT_EQ(take_bodies(reader(url), 3), numbers(3));
}

}  // namespace
}  // namespace kafka_test
