// What every IdStore of ours promises.

#include <millrace/deduplicate.hpp>

#include <thread>

#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using Claim = millrace::IdStore::Claim;

class Stores : public Sqlite, public testing::WithParamInterface<std::string> {
protected:
    std::shared_ptr<millrace::IdStore> make(std::size_t max_ids = 1000) const {
        if (GetParam() == "memory") return millrace::memory_store({max_ids});
        return millrace::sqlite_store(file().string(), {.max_ids = max_ids, .sync = false});
    }

    /// Gives how many were forgotten early.
    std::size_t handle(millrace::IdStore& store, std::string_view key) const {
        EXPECT_EQ(store.claim(key, now), Claim::granted);
        const auto early = store.remember(key, now, now + 1h);
        store.release(key);
        return early;
    }

    millrace::Timestamp now{1'000'000s};
};

TEST_P(Stores, GrantAKeyToOneAtATime) {
    const auto store = make();
    EXPECT_EQ(store->claim("a", now), Claim::granted);
    EXPECT_EQ(store->claim("a", now + 1000h), Claim::busy);
    EXPECT_EQ(store->claim("b", now), Claim::granted);
    store->release("a");
    EXPECT_EQ(store->claim("a", now), Claim::granted);
}

TEST_P(Stores, RememberUntilTheWindowEndsAndThenAfresh) {
    const auto store = make();
    for (int round = 0; round < 2; ++round, now += 1h) {
        handle(*store, "a");
        EXPECT_EQ(store->claim("a", now + 1h - 1ms), Claim::done);
    }
}

TEST_P(Stores, TakeKeysAsBytes) {
    const auto store = make();
    const Texts keys{"a", "A", "a ", std::string{"a\0b", 3}, std::string{"a\0c", 3}, "\xff", "1", "01", "'; --"};
    for (const auto& key : keys) handle(*store, key);
    for (const auto& key : keys) EXPECT_EQ(store->claim(key, now), Claim::done);
}

TEST_P(Stores, ForgetTheOldestWhenFullAndSaySo) {
    const auto store = make(2);
    EXPECT_EQ(handle(*store, "a") + handle(*store, "b"), 0U);
    EXPECT_EQ(handle(*store, "c"), 1U);
    EXPECT_EQ(store->claim("a", now), Claim::granted);
    EXPECT_EQ(store->claim("b", now), Claim::done);
    now += 1h;
    EXPECT_EQ(handle(*store, "d"), 0U);
}

TEST_P(Stores, LetOneOfManyThreadsHandleEachKey) {
    const auto store = make();
    std::atomic<int> handled = 0;
    const auto work = [&] {
        for (const auto& key : numbered(300)) {
            if (store->claim(key, now) != Claim::granted) continue;
            ++handled;
            store->remember(key, now, now + 1h);
            store->release(key);
        }
    };
    {
        const std::jthread first{work}, second{work}, third{work};
    }
    EXPECT_EQ(handled, 300);
}

TEST_P(Stores, RefuseToHoldNothing) { EXPECT_THROW(make(0), Error); }

INSTANTIATE_TEST_SUITE_P(Each, Stores, testing::Values("memory", "sqlite"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sqlite_test
