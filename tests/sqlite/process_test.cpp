#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <thread>

#include "sqlite/fixture.hpp"
#include "storage/database.hpp"

namespace sqlite_test {
namespace {

using testing::IsEmpty;

// Longer than a lease.
constexpr auto long_while = 4800ms;

void limit_file_size(rlim_t bytes) {
    const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
    ASSERT_NE(std::signal(SIGXFSZ, SIG_IGN), SIG_ERR);
    ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &limit), 0);
}

TEST_F(Sqlite, ProcessesThatRaceToCreateTheFileAllSucceed) {
    std::list<Child> children;
    for (int i = 0; i < 6; ++i) {
        children.emplace_back([&] {
            Child::suspend();
            const auto driver = open();
            if (i % 2 == 0) driver->prepare(jobs(), Declare::yes, soon());
            for (int round = 0; round < 10; ++round) EXPECT_THAT(publish(*driver, numbered(100)), IsEmpty());
        });
    }
    for (const auto& child : children) child.await_suspension();
    for (const auto& child : children) child.resume();
    for (auto& child : children) EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(depth(*open()), (Counts{6000, 0, 0}));
}

TEST_F(Sqlite, AKilledWorkersMessagesReachAnotherWithinFiveSecondsAndCount) {
    publish(*open(), numbered(3));
    Child child{[&] {
        const auto driver = open();
        Reader reader{*driver, 2};
        reader.take_all();
        Child::suspend();
    }};
    child.await_suspension();
    const auto driver = open();
    Reader reader{*driver, 10};
    EXPECT_EQ(bodies(reader.take_all()), Texts{"2"});
    child.kill();
    const auto promised = deadline_in(5s);
    const auto items = reader.take(2);
    EXPECT_LT(std::chrono::steady_clock::now(), promised);
    EXPECT_EQ(bodies(items), (Texts{"0", "1"}));
    EXPECT_EQ(items[0].deliveries, 2);
}

TEST_F(Sqlite, AKilledWorkersEphemeralGroupIsRemoved) {
    Child child{[&] {
        const auto driver = open();
        Reader reader{*driver, 1, {.kind = Address::Kind::group, .name = "users", .group = "mine", .ephemeral = true}};
        reader.await_up();
        Child::suspend();
    }};
    child.await_suspension();
    child.kill();
    EXPECT_EQ(sql("SELECT count(*) FROM queues"), 1);
    EXPECT_THAT(publish(*open(), {"a"}, {.kind = Address::Kind::topic, .name = "users"}), IsEmpty());
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM queues)"), 0);
}

TEST_F(Sqlite, AWorkerSuspendedPastItsLeaseIsToldAndItsLateAckChangesNothing) {
    publish(*open(), numbered(2));
    Child child{[&] {
        const auto driver = open();
        Reader reader{*driver, 2};
        const auto items = reader.take(2);
        Child::suspend();
        reader.settle({items[0]});
        EXPECT_EQ(reader.await_loss().second, items[1].token);
        reader.settle({items[1]});
        EXPECT_TRUE(reader->close(soon()));
    }};
    child.await_suspension();
    const auto driver = open();
    Reader reader{*driver, 2};
    EXPECT_EQ(reader.take(2).at(0).deliveries, 2);
    child.resume();
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(depth(*driver), (Counts{0, 2, 0}));
    EXPECT_EQ(sql("SELECT count(*) FROM messages"), 2);
}

TEST_F(Sqlite, AForeignWriteLockFailsSendsOnTimeAndCostsNoWorkerItsMessages) {
    const auto driver = open();
    const auto other_driver = open();
    publish(*driver, numbered(2));
    Reader holder{*driver, 2};
    const auto items = holder.take(2);
    Reader other{*other_driver, 2};
    other.await_up();

    millrace::sqlite::Database foreign{file()};
    foreign.run("BEGIN IMMEDIATE");
    holder.settle({items[0]});
    const auto failure = publish(*driver, {"late"}, jobs(), deadline_in(long_while)).at(0);
    EXPECT_EQ(failure.code(), ErrorCode::timeout);
    EXPECT_FALSE(failure.may_arrive());
    EXPECT_TRUE(holder.await_down().retryable());
    foreign.roll_back();

    holder.await_up();
    EXPECT_THAT(other.take_all(), IsEmpty());
    EXPECT_EQ(depth(*driver), (Counts{0, 1, 0}));
}

TEST_F(Sqlite, AFileThatCannotGrowLosesNothingAndEndsNoWorker) {
    Child child{[&] {
        const auto driver = open();
        publish(*driver, numbered(10));
        Reader reader{*driver, 10};
        const auto items = reader.take(10);
        limit_file_size(1);
        reader->window({});
        reader.settle(items);
        const auto failure = publish(*driver, {"refused"}, jobs(), deadline_in(100ms)).at(0);
        limit_file_size(RLIM_INFINITY);
        EXPECT_TRUE(failure.retryable()) << failure.what();
        EXPECT_THAT(publish(*driver, {"accepted"}), IsEmpty());
        EXPECT_TRUE(reader->close(soon()));
    }};
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(depth(*open()), (Counts{1, 0, 0}));
}

TEST_F(Sqlite, WorkersKilledInTheMiddleOfWritingLeaveTheFileWhole) {
    const auto texts = numbered(2000, 100);
    publish(*open(), texts);
    for (int round = 0; round < 8; ++round) {
        Child child{[&] {
            const auto driver = open();
            Reader reader{*driver, 500};
            reader.await_up();
            Child::suspend();
            for (;;) reader.settle(reader.take(100), Verb::release);
        }};
        child.await_suspension();
        child.resume();
        std::this_thread::sleep_for(round * 3ms);  // To vary where the kill lands.
    }
    EXPECT_EQ(sql("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    const auto driver = open();
    Reader reader{*driver, 2000};
    EXPECT_EQ(bodies(reader.take(2000)), texts);
}

using SlowSqlite = Sqlite;

constexpr int crowd = 4;
constexpr int share = 25'000;
constexpr int total = crowd * share;

struct Tally {
    std::array<std::atomic<int>, total> times;
    std::atomic<int> handled, hoarders;
    std::atomic<bool> over;
};

// Publishes its share and consumes. A hoarder keeps its first messages, and is suspended with them when it has
// published.
void join_crowd(Driver& driver, int index, bool hoarder, Tally& tally) {
    Reader reader{driver, 0};
    const auto handle = [&] {
        const auto items = reader.take_all();
        for (const auto& item : items) {
            if (tally.times.at(std::stoul(std::string{item.record.body}))++ == 0) ++tally.handled;
        }
        reader.settle(items);
    };
    const auto all = numbered(total, 200);
    std::vector<Incoming> hoard;
    for (int sent = 0; sent < share; sent += 250) {
        const auto first = all.begin() + (index * share) + sent;
        ASSERT_THAT(publish(driver, {first, first + 250}), IsEmpty());
        if (sent == 0) {
            reader->window({.messages = hoarder ? 10U : 0U, .bytes = 1 << 20});
            if (hoarder) hoard = reader.take(10);
            if (hoarder) ++tally.hoarders;
            await_true([&] { return tally.hoarders == 2; });
            reader->window({.messages = 1000, .bytes = 1 << 20});
        }
        handle();
    }
    if (hoarder) {
        reader->window({});
        handle();
        handle();
        Child::suspend();
        hoard.pop_back();  // Only what is unsettled is reported as lost.
        reader.settle(hoard);
        reader.await_loss();
    }
    await_true([&] { return handle(), tally.over.load(); });
    EXPECT_TRUE(reader->close(soon()));
}

TEST_F(SlowSqlite, FourProcessesLoseNothingThroughAForeignLockAKillAndASuspension) {
    const Shared<Tally> tally;
    std::deque<Child> children;
    for (int index = 0; index < crowd; ++index) {
        children.emplace_back([&] { join_crowd(*open(), index, index < 2, *tally); });
    }
    await_true([&] { return tally->handled >= total / 10; });
    millrace::sqlite::Database foreign{file()};
    foreign.script("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE");
    std::this_thread::sleep_for(10s);
    EXPECT_LT(tally->handled, total - 20);
    foreign.roll_back();

    children[0].await_suspension();
    children[1].await_suspension();
    children[0].kill();
    await_true([&] { return tally->handled == total; });
    children[1].resume();
    tally->over = true;
    for (int index = 1; index < crowd; ++index) EXPECT_TRUE(children[index].succeeds());
    EXPECT_EQ(std::count(tally->times.begin(), tally->times.end(), 1), total);
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM claims) + bytes FROM queues"), 0);
    EXPECT_EQ(sql("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    // The bodies alone came to 20 MB.
    EXPECT_LT(std::filesystem::file_size(file()), 10'000'000);
}

}  // namespace
}  // namespace sqlite_test
