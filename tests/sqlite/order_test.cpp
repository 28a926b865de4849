#include <array>
#include <list>
#include <numeric>
#include <thread>

#include "drivers/sqlite/keys.hpp"
#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using testing::IsEmpty;

Address ordered() { return {.name = "jobs", .ordered = true}; }

/// The key of each is its first letter, or none for a dash.
void publish_keyed(Driver& driver, const Texts& texts) {
    std::vector<Outgoing> messages;
    messages.reserve(texts.size());
    for (const std::string_view text : texts) {
        messages.push_back({.record = {.body = text, .key = text.substr(0, text[0] == '-' ? 0 : 1)}});
    }
    EXPECT_THAT(send(driver, messages), IsEmpty());
}

TEST_F(Sqlite, OtherKeysFlowPastAHeldKeyWhichFollowsOnceItIsFree) {
    const auto driver = open();
    publish_keyed(*driver, {"a1", "-1", "a2", "b1", "a3", "-2", "b2", "a4"});
    Reader first{*driver, 2, ordered()};
    const auto held = first.take(2);
    Reader second{*driver, 10, ordered()};
    EXPECT_EQ(bodies(second.take_all()), (Texts{"b1", "-2", "b2"}));
    EXPECT_EQ(depth(*driver), (Counts{3, 5, 0}));
    first->window({});
    first.settle({held[0]});
    const auto freed = second.take(3);
    EXPECT_EQ(bodies(freed), (Texts{"a2", "a3", "a4"}));
    for (const auto& item : freed) EXPECT_EQ(item.deliveries, 1);
}

TEST_F(Sqlite, AReleasedMessageWaitsWhileItsKeyIsHeldAndThenComesFirst) {
    const auto driver = open();
    publish_keyed(*driver, {"a1", "a2", "a3"});
    Reader first{*driver, 2, ordered()};
    const auto held = first.take(2);
    first->window({});
    first.settle({held[0]}, Verb::release);
    Reader second{*driver, 10, ordered()};
    EXPECT_THAT(second.take_all(), IsEmpty());
    first.settle({held[1]}, Verb::release);
    EXPECT_EQ(bodies(second.take(3)), (Texts{"a1", "a2", "a3"}));
}

TEST_F(Sqlite, TheLookPastHeldKeysIsBoundedAndCommitsNothing) {
    const auto driver = open();
    Texts texts(1 + millrace::sqlite::look_ahead, "a");
    texts.insert(texts.end(), {"b", "a", "c"});
    publish_keyed(*driver, texts);
    Reader first{*driver, 1, ordered()};
    const auto held = first.take(1);
    Reader second{*driver, 10, ordered()};
    EXPECT_EQ(bodies(second.take_all()), Texts{"b"});
    const auto log = file().string() + "-wal";
    const auto written = std::filesystem::last_write_time(log);
    EXPECT_THAT(second.take_all(), IsEmpty());
    EXPECT_TRUE(std::filesystem::last_write_time(log) == written);
    first.settle(held);
    EXPECT_EQ(bodies(second.take(1)), Texts{"c"});
}

TEST_F(Sqlite, AKilledWorkersKeyResumesFromItsFirstUnackedMessage) {
    publish_keyed(*open(), {"a1", "a2", "a3", "b1"});
    Child child{[&] {
        const auto driver = open();
        Reader reader{*driver, 2, ordered()};
        reader.take_all();
        Child::suspend();
    }};
    child.await_suspension();
    const auto driver = open();
    Reader reader{*driver, 10, ordered()};
    EXPECT_EQ(bodies(reader.take(1)), Texts{"b1"});
    child.kill();
    EXPECT_EQ(bodies(reader.take(3)), (Texts{"a1", "a2", "a3"}));
}

constexpr int keys = 12;
constexpr int each = 200;
constexpr int kills = 5;

struct Ledger {
    std::array<std::atomic<int>, keys> next;    // The first number that nobody has handled.
    std::array<std::atomic<int>, keys> holder;  // A worker, or 0.
    std::atomic<int> dead;                      // Workers up to this one.
    std::atomic<int> handled, faults;
};

void work_in_order(Driver& driver, int worker, Ledger& ledger) {
    Reader reader{driver, 5, ordered()};
    while (ledger.handled < keys * each) {
        const auto items = reader.take_all();
        for (const auto& item : items) {
            const auto key = static_cast<std::size_t>(item.record.key[0] - 'a');
            const int number = std::stoi(std::string{item.record.body.substr(1)});
            const int holder = ledger.holder.at(key).exchange(worker);
            if ((holder != worker && holder > ledger.dead) || number > ledger.next.at(key)) ++ledger.faults;
            if (number == ledger.next.at(key)) ++ledger.next.at(key);
        }
        std::this_thread::sleep_for(1ms);  // The work, during which the keys are ours.
        for (auto& holder : ledger.holder) {
            int self = worker;
            holder.compare_exchange_strong(self, 0);
        }
        reader.settle(items);
        ledger.handled = std::accumulate(ledger.next.begin(), ledger.next.end(), 0);
    }
}

TEST_F(Sqlite, KeysStayInOrderAndInOneProcessAtATimeWhileWorkersAreKilled) {
    Texts texts;
    for (int number = 0; number < each; ++number) {
        for (char key = 'a'; key < 'a' + keys; ++key) texts.push_back(key + std::to_string(number));
    }
    publish_keyed(*open(), texts);
    const Shared<Ledger> ledger;
    std::list<Child> workers;
    for (int worker = 1; worker <= 3 + kills; ++worker) {
        if (workers.size() == 3) {
            await_true([&] { return ledger->faults > 0 || ledger->handled >= (ledger->dead + 1) * 300; });
            ++ledger->dead;
            workers.pop_front();
        }
        workers.emplace_back([&] { work_in_order(*open(), worker, *ledger); });
    }
    await_true([&] { return ledger->faults > 0 || ledger->handled == keys * each; });
    EXPECT_EQ(ledger->faults, 0);
}

}  // namespace
}  // namespace sqlite_test
