#include <list>

#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using testing::IsEmpty;

// Its body is its key.
Outgoing unique(std::string_view key, std::optional<millrace::Duration> time = 0s, millrace::Duration delay = {}) {
    static std::deque<millrace::driver::Header> headers;
    const auto& header = headers.emplace_back(millrace::driver::Header{millrace::driver::headers::unique, key});
    return {.record = {.body = key, .headers = {&header, 1}}, .delay = delay, .unique_for = time};
}

TEST_F(Sqlite, AKeyIsHeldWhileAMessageIsReadyDelayedOrInFlight) {
    const auto driver = open();
    EXPECT_THAT(send(*driver, {unique("a"), unique("a"), unique("b"), unique("c", 0s, 24h)}), IsEmpty());
    Reader reader{*driver, 1};
    const auto first = reader.take(1);
    reader->window({});
    send(*driver, {unique("a"), unique("b"), unique("c")});
    EXPECT_EQ(depth(*driver), (Counts{1, 1, 1}));
    reader.settle(first);
    reader.take_all();
    EXPECT_EQ(sql("SELECT count(*) FROM unique_keys"), 2);
    send(*driver, {unique("a"), unique("b")});
    EXPECT_EQ(depth(*driver), (Counts{2, 0, 1}));
}

TEST_F(Sqlite, ACopyIsStoredAndKeepsTheKeyWhenItsOriginalIsAcked) {
    const auto driver = open();
    Reader reader{*driver, 10};
    send(*driver, {unique("a")});
    const auto original = reader.take(1);
    send(*driver, {unique("a", std::nullopt)});
    const auto copy = reader.take(1);
    for (const auto& [items, admitted] : {std::pair{original, 0}, std::pair{copy, 1}}) {
        reader.settle(items);
        reader.take_all();
        send(*driver, {unique("a")});
        EXPECT_EQ(reader.take_all().size(), admitted);
    }
}

TEST_F(Sqlite, AKeyOutlastsItsAckForItsTimeAndIsThenForgotten) {
    const auto driver = open();
    const auto names = numbered(500);
    std::vector<Outgoing> messages{unique("long", millrace::Duration::max())};
    for (const auto& key : names) messages.push_back(unique(key, 24h));
    send(*driver, messages);
    Reader reader{*driver, 1000};
    reader.settle(reader.take(501));
    reader.take_all();
    send(*driver, messages);
    EXPECT_THAT(reader.take_all(), IsEmpty());

    sql("UPDATE unique_keys SET until = 1 WHERE key != 'long'");
    send(*driver, {unique("long"), unique("7")});
    EXPECT_EQ(bodies(reader.take_all()), Texts{"7"});
    EXPECT_EQ(sql("SELECT count(*) FROM unique_keys"), 2);
}

TEST_F(Sqlite, EachGroupHoldsItsOwnKeys) {
    const auto driver = open();
    driver->prepare(group("slow"), Declare::yes, soon());
    Reader fast{*driver, 10, group("fast")};
    fast.await_up();
    for (int i = 0; i < 2; ++i) {
        send(*driver, {unique("a")}, topic());
        fast.settle(fast.take(1));
        fast.take_all();
    }
    EXPECT_EQ(depth(*driver, group("slow")), (Counts{1, 0, 0}));
}

TEST_F(Sqlite, ADuplicateIsConfirmedEvenInAFullFile) {
    const auto driver = open("?max_bytes=100");
    EXPECT_THAT(send(*driver, {unique("a")}), IsEmpty());
    EXPECT_THAT(send(*driver, {unique("a")}), IsEmpty());
}

TEST_F(Sqlite, RacingProcessesStoreEachKeyOnce) {
    const auto names = numbered(50);
    std::list<Child> children;
    for (int i = 0; i < 3; ++i) {
        children.emplace_back([&] {
            const auto driver = open();
            for (const auto& key : names) EXPECT_THAT(send(*driver, {unique(key)}), IsEmpty());
        });
    }
    for (auto& child : children) EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(depth(*open()), (Counts{50, 0, 0}));
}

}  // namespace
}  // namespace sqlite_test
