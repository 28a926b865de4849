// Faults that a real disk cannot show on demand, made by a VFS that wraps SQLite's own. It is installed in children
// only.

#include <sqlite3.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <list>

#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using testing::IsEmpty;

struct Operation {
    enum class Kind : std::uint8_t { write, truncate, sync };
    Kind kind = Kind::write;
    bool grows = false;            // The file gets longer.
    std::function<int()> whole{};  // Carries it out.
    std::function<void()> half = [] {};
};

class Disk {
public:
    /// From now on `fault` runs in place of each operation, and gives its result.
    static void install(std::function<int(const Operation&)> fault) {
        auto& disk = instance();
        disk.fault_ = std::move(fault);
        disk.vfs_.zName = "faulty";
        disk.vfs_.xOpen = open;
        sqlite3_vfs_register(&disk.vfs_, 1);
    }

private:
    struct Methods : sqlite3_io_methods {
        const sqlite3_io_methods* real;
    };

    static Disk& instance() {
        static Disk disk;
        return disk;
    }

    static const sqlite3_io_methods& real(sqlite3_file* file) {
        return *static_cast<const Methods*>(file->pMethods)->real;
    }

    static int open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
        auto& disk = instance();
        const int result = disk.real_->xOpen(disk.real_, name, file, flags, granted);
        if (result != SQLITE_OK) return result;
        const std::scoped_lock lock{disk.mutex_};
        auto& methods = disk.methods_.emplace_back(Methods{*file->pMethods, file->pMethods});
        methods.xWrite = write;
        methods.xTruncate = truncate;
        methods.xSync = sync;
        file->pMethods = &methods;
        return result;
    }

    static int write(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
        sqlite3_int64 size = 0;
        real(file).xFileSize(file, &size);
        return instance().fault_({.grows = offset + count > size,
                                  .whole = [=] { return real(file).xWrite(file, bytes, count, offset); },
                                  .half = [=] { real(file).xWrite(file, bytes, count / 2, offset); }});
    }

    static int truncate(sqlite3_file* file, sqlite3_int64 size) {
        return instance().fault_(
            {.kind = Operation::Kind::truncate, .whole = [=] { return real(file).xTruncate(file, size); }});
    }

    static int sync(sqlite3_file* file, int flags) {
        return instance().fault_(
            {.kind = Operation::Kind::sync, .whole = [=] { return real(file).xSync(file, flags); }});
    }

    sqlite3_vfs* real_ = sqlite3_vfs_find(nullptr);
    sqlite3_vfs vfs_ = *real_;
    std::function<int(const Operation&)> fault_;
    std::mutex mutex_;
    std::list<Methods> methods_;
};

Address users_group(std::string name) {
    return {.kind = Address::Kind::group, .name = "users", .group = std::move(name)};
}

// How far a child got before it was killed.
struct Progress {
    std::atomic<int> operations;
    std::atomic<std::size_t> sent, confirmed;
    std::atomic<bool> acking, acked;
};

constexpr std::size_t acks = 3;

// Creates the file, copies each message to two groups, acks some in the first, and checkpoints on closing.
void live_a_life(Driver& driver, const Texts& texts, Progress& progress) {
    for (const auto* name : {"a", "b"}) driver.prepare(users_group(name), Declare::yes, soon());
    for (auto next = texts.begin(); next != texts.end(); next += 2) {
        progress.sent += 2;
        ASSERT_THAT(publish(driver, {next, next + 2}, {.kind = Address::Kind::topic, .name = "users"}), IsEmpty());
        progress.confirmed += 2;
    }
    Reader reader{driver, acks, users_group("a")};
    const auto items = reader.take(acks);
    progress.acking = true;
    reader.settle(items);
    reader.take_all();
    progress.acked = true;
}

void expect_what_was_confirmed(Driver& driver, const Texts& texts, const Progress& progress) {
    Reader first{driver, 100, users_group("a")};
    Reader second{driver, 100, users_group("b")};
    auto stored = bodies(second.take_all());
    ASSERT_THAT(stored.size(), testing::AnyOf(progress.confirmed.load(), progress.sent.load()));
    EXPECT_TRUE(std::equal(stored.begin(), stored.end(), texts.begin()));
    const auto left = bodies(first.take_all());
    if (progress.acked || (progress.acking && left != stored)) stored.erase(stored.begin(), stored.begin() + acks);
    EXPECT_TRUE(left == stored);
}

TEST_F(Sqlite, AKillAtAnyWriteKeepsWhatWasConfirmedAndLeavesNothingHalfDone) {
    const auto texts = numbered(4, 5000);
    int cut = 1;
    for (; !HasFailure(); ++cut) {
        SCOPED_TRACE(cut);
        for (const auto& entry : std::filesystem::directory_iterator{folder()}) std::filesystem::remove(entry);
        const Shared<Progress> progress;
        Child child{[&] {
            Disk::install([&](const Operation& operation) {
                if (++progress->operations == cut) {
                    operation.half();
                    ::kill(::getpid(), SIGKILL);
                }
                // What a killed process wrote is kept with or without a sync.
                return operation.kind == Operation::Kind::sync ? SQLITE_OK : operation.whole();
            });
            live_a_life(*open(), texts, *progress);
        }};
        const bool survived = child.succeeds();
        ASSERT_EQ(survived, progress->operations < cut);
        expect_what_was_confirmed(*open(), texts, *progress);
        EXPECT_EQ(sql("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
        if (survived) break;
    }
    RecordProperty("cuts", cut);
    EXPECT_GT(cut, 50);
}

TEST_F(Sqlite, AFullDiskRefusesSendsKeepsWhatWasConfirmedAndEndsNoWorker) {
    Child child{[&] {
        std::atomic<bool> full = false;
        Disk::install([&](const Operation& operation) {
            if (!full || !operation.grows) return operation.whole();
            return SQLITE_FULL;
        });
        const auto driver = open();
        publish(*driver, numbered(10));
        Reader reader{*driver, 5};
        const auto items = reader.take(5);
        full = true;
        reader.settle(items);
        EXPECT_EQ(publish(*driver, numbered(1, 1 << 20), jobs(), deadline_in(1s)).at(0).code(), ErrorCode::full);
        full = false;
        EXPECT_THAT(publish(*driver, {"accepted"}), IsEmpty());
        EXPECT_EQ(reader.take(5).size(), 5);
    }};
    EXPECT_TRUE(child.succeeds());
    const auto driver = open();
    Reader reader{*driver, 20};
    EXPECT_EQ(bodies(reader.take_all()), (Texts{"5", "6", "7", "8", "9", "accepted"}));
}

TEST_F(Sqlite, AFailingDiskEndsNoWorkerWhateverErrnoHolds) {
    Child child{[&] {
        std::atomic<bool> failing = false;
        Disk::install([&](const Operation& operation) {
            if (!failing) return operation.whole();
            errno = ENOENT;
            return SQLITE_IOERR_WRITE;
        });
        const auto driver = open();
        Reader reader{*driver, 1};
        publish(*driver, numbered(2));
        const auto items = reader.take(1);
        failing = true;
        // Larger than SQLite's cache, so that the write fails before the commit.
        EXPECT_TRUE(publish(*driver, numbered(1, 3 << 20), jobs(), deadline_in(50ms)).at(0).retryable());
        reader.settle(items);
        EXPECT_TRUE(reader.await_down().retryable());
        failing = false;
        EXPECT_EQ(reader.take(1).at(0).record.body, "1");
    }};
    EXPECT_TRUE(child.succeeds());
}

TEST_F(Sqlite, AHungSyncConfirmsNothingAndHoldsNoSendOrClosePastItsDeadline) {
    Child child{[&] {
        std::atomic<bool> hanging = false;
        std::promise<void> hung;
        std::promise<void> mended;
        Disk::install([&](const Operation& operation) {
            if (operation.kind == Operation::Kind::sync && hanging.exchange(false)) {
                hung.set_value();
                EXPECT_EQ(mended.get_future().wait_until(soon()), std::future_status::ready);
            }
            return operation.whole();
        });
        const auto driver = open();
        publish(*driver, {"before"});
        hanging = true;
        Failures failures;
        const auto producer = driver->produce(jobs(), Declare::yes, failures);
        producer->send(std::vector<Outgoing>{{.record = {.body = "in doubt"}}}, millrace::never);
        hung.get_future().wait();
        const auto behind = publish(*driver, {"behind"}, jobs(), deadline_in(50ms)).at(0);
        EXPECT_EQ(behind.code(), ErrorCode::timeout);
        EXPECT_FALSE(behind.may_arrive());
        producer->close(deadline_in(50ms));
        EXPECT_TRUE(failures.errors().at(0).may_arrive());
        mended.set_value();
        EXPECT_THAT(publish(*driver, {"after"}), IsEmpty());
        EXPECT_EQ(failures.receipts(), 1);
        Reader reader{*driver, 9};
        EXPECT_EQ(bodies(reader.take_all()), (Texts{"before", "in doubt", "after"}));
    }};
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace sqlite_test
