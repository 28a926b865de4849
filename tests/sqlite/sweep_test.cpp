// Going once through a queue, by keeping messages or by only looking.

#include <algorithm>

#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using millrace::driver::Backlog;
using testing::IsEmpty;

Address looking() { return {.name = "jobs", .looking = true}; }

// Acks the even messages and keeps the odd ones. Gives those that it kept.
Texts keep_every_other(Reader& reader) {
    Texts kept;
    for (auto items = reader.take_all(); !items.empty(); items = reader.take_all()) {
        std::vector<millrace::driver::Settlement> settlements;
        for (const auto& item : items) {
            const bool odd = item.record.body.back() % 2 == 1;
            settlements.push_back({.token = item.token, .verb = odd ? Verb::keep : Verb::ack});
            if (odd) kept.emplace_back(item.record.body);
        }
        reader->settle(settlements);
    }
    return kept;
}

TEST_F(Sqlite, KeptMessagesFreeTheWindowAndComeBackInPlaceAtClose) {
    const auto driver = open();
    publish(*driver, numbered(10'000));
    Reader sweeper{*driver, 1000};
    const auto kept = keep_every_other(sweeper);
    EXPECT_EQ(sweeper.backlog(), Backlog::none);
    EXPECT_EQ(depth(*driver), (Counts{0, 5000, 0}));
    EXPECT_TRUE(sweeper->close(soon()));

    Reader reader{*driver, 5000};
    const auto items = reader.take(5000);
    EXPECT_EQ(bodies(items), kept);
    EXPECT_TRUE(std::ranges::all_of(items, [](const Incoming& item) { return item.deliveries == 1; }));
}

TEST_F(Sqlite, KeptMessagesComeBackInPlaceAfterACrash) {
    publish(*open(), numbered(8));
    Child child{[&] {
        const auto driver = open();
        Reader sweeper{*driver, 3};
        keep_every_other(sweeper);
        Child::suspend();
    }};
    child.await_suspension();
    child.kill();
    const auto driver = open();
    Reader looker{*driver, 10, looking()};
    EXPECT_EQ(bodies(looker.take_all()), (Texts{"1", "3", "5", "7"}));
    Reader reader{*driver, 10};
    EXPECT_EQ(bodies(reader.take_all()), (Texts{"1", "3", "5", "7"}));
}

TEST_F(Sqlite, ALookerSeesEachReadyMessageOnceAndWritesNothing) {
    const auto driver = open();
    publish(*driver, numbered(7));
    Reader worker{*driver, 4};
    const auto held = worker.take(4);
    worker->window({});
    worker.settle({held[0], held[1], held[2]}, Verb::release);
    worker.take_all();
    const auto size = std::filesystem::file_size(file().string() + "-wal");

    Reader looker{*driver, 2, looking()};
    Texts seen;
    for (auto items = looker.take_all(); !items.empty(); items = looker.take_all()) {
        EXPECT_LE(items.size(), 2);
        std::ranges::copy(bodies(items), std::back_inserter(seen));
        looker.settle(items, Verb::keep);
    }
    EXPECT_EQ(seen, (Texts{"0", "1", "2", "4", "5", "6"}));
    EXPECT_EQ(looker.backlog(), Backlog::none);
    EXPECT_TRUE(looker->close(soon()));
    EXPECT_EQ(std::filesystem::file_size(file().string() + "-wal"), size);
}

TEST_F(Sqlite, AWorkerGetsWhatALookerHolds) {
    const auto driver = open();
    send(*driver, {{.record = {.body = "now"}}, {.record = {.body = "soon"}, .delay = 20ms}});
    Reader looker{*driver, 10, looking()};
    EXPECT_EQ(bodies(looker.take(2)), (Texts{"now", "soon"}));
    Reader worker{*driver, 10};
    const auto items = worker.take(2);
    EXPECT_EQ(items[0].deliveries, 1);
    worker.settle(items);
    EXPECT_THAT(looker.take_all(), IsEmpty());
    EXPECT_TRUE(looker->close(soon()));
}

}  // namespace
}  // namespace sqlite_test
