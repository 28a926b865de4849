// The SQLite store: between processes, and on the disk.

#include <millrace/millrace.hpp>

#include <fstream>

#include "sqlite/fixture.hpp"
#include "support/errors.hpp"

namespace sqlite_test {
namespace {

using millrace::IdStore;
using support::fails_with;

class IdFile : public Sqlite {
protected:
    std::shared_ptr<IdStore> store(millrace::SqliteStoreOptions options = {.sync = false}) const {
        return millrace::sqlite_store(file().string(), options);
    }

    std::string contents() const {
        std::ifstream stream{file(), std::ios::binary};
        return {std::istreambuf_iterator<char>{stream}, {}};
    }

    const millrace::Timestamp now{1'000'000s};
};

TEST_F(IdFile, KeepsWhatAKilledProcessRememberedAndFreesWhatItClaimed) {
    Child other{[&] {
        const auto theirs = store();
        theirs->claim("finished", now);
        theirs->remember("finished", now, now + 1h);
        theirs->claim("running", now);
        Child::suspend();
    }};
    other.await_suspension();
    const auto ours = store();
    EXPECT_EQ(ours->claim("running", now), IdStore::Claim::busy);
    other.kill();
    EXPECT_EQ(ours->claim("running", now), IdStore::Claim::granted);
    EXPECT_EQ(ours->claim("finished", now), IdStore::Claim::done);
}

TEST_F(IdFile, LetsWorkersThatStartTogetherHandleEachIdOnce) {
    constexpr std::size_t count = 500;
    const Shared<std::array<std::atomic<int>, count>> runs;
    const auto work = [&] {
        millrace::App app{{.url = "memory:"}};
        app.logger([](const millrace::LogRecord& record) { EXPECT_LT(record.level, millrace::LogLevel::warning); });
        app.middleware(millrace::deduplicate(store(), 1h));
        const auto queue = app.queue("raced", {.concurrency = 2});
        app.on(queue, [&](const std::string& number) { ++runs->at(std::stoul(number)); });
        for (const auto& number : numbered(count)) queue.publish(number, {.id = number});
        EXPECT_EQ(app.start({.drain = true}).wait(), 0);
    };
    std::array<Child, 3> workers{Child{work}, Child{work}, Child{work}};
    for (auto& worker : workers) EXPECT_TRUE(worker.succeeds());
    for (const auto& each : *runs) ASSERT_EQ(each, 1);
}

TEST_F(IdFile, StopsGrowingOnceIdsExpireOrThereAreTooMany) {
    for (const auto window : {100ms, 1'000'000ms}) {
        {
            const auto ids = store({.max_ids = 200, .sync = false});
            auto time = now;
            for (const auto& key : numbered(3000, 200)) time += 1ms, ids->remember(key, time, time + window);
        }
        EXPECT_EQ(sql("SELECT count(*) FROM ids"), window == 100ms ? 100 : 200);
        EXPECT_LT(std::filesystem::file_size(file()), 300'000U);
    }
}

TEST_F(IdFile, IsPrivate) {
    store({});
    using std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(file()).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(IdFile, IsNotMadeOfAQueueFileOrAnyOther) {
    publish(*open(), {"x"});
    const auto before = contents();
    EXPECT_THAT([&] { store(); }, fails_with(ErrorCode::corrupt, "not a Millrace id store"));
    EXPECT_EQ(contents(), before);

    const std::string text(200, 'x');
    std::ofstream{file()} << text;
    EXPECT_THAT([&] { store(); }, fails_with(ErrorCode::corrupt, "not a database"));
    EXPECT_EQ(contents(), text);
}

// As release 0.1.0 wrote it, so never change these statements.
TEST_F(IdFile, OfFormatOneOpensWhole) {
    std::ofstream{file()}.close();
    sql("PRAGMA application_id = 1298950500");
    sql("PRAGMA user_version = 1");
    sql("CREATE TABLE ids (serial INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, until INTEGER NOT NULL)");
    sql("INSERT INTO ids VALUES (1, CAST('kept' AS BLOB), 1000001000), (2, CAST('expired' AS BLOB), 999999000)");
    EXPECT_EQ(store()->claim("kept", now), IdStore::Claim::done);
    EXPECT_EQ(store()->claim("expired", now), IdStore::Claim::granted);
}

TEST_F(IdFile, IsRefusedInALaterFormat) {
    store();
    sql("PRAGMA user_version = 2");
    EXPECT_THAT([&] { store(); }, fails_with(ErrorCode::corrupt, "newer Millrace"));
}

TEST_F(IdFile, NeedsAPathInAFolderThatExists) {
    EXPECT_THAT([] { millrace::sqlite_store(""); }, fails_with(ErrorCode::invalid_argument, "path"));
    EXPECT_THAT([&] { millrace::sqlite_store((folder() / "no/ids.db").string()); },
                fails_with(ErrorCode::not_found, "create the folder"));
}

}  // namespace
}  // namespace sqlite_test
