#include <algorithm>
#include <random>

#include "sqlite/fixture.hpp"
#include "support/errors.hpp"

namespace sqlite_test {
namespace {

using support::fails_with;
using testing::IsEmpty;

Outgoing routed(std::string_view key) { return {.record = {.body = key, .routing_key = key}}; }

TEST_F(Sqlite, EveryFieldOutlivesTheDriver) {
    using namespace std::string_view_literals;
    const std::vector<millrace::driver::Header> headers{{.name = "a", .value = "1\0\xff"sv}, {.name = "", .value = ""}};
    const millrace::driver::Record record{
        .body = "\0\xfe"sv, .key = "k\0y"sv, .id = "007", .content_type = "t", .routing_key = "r", .headers = headers};
    const auto before = millrace::Clock{}.wall();
    ASSERT_THAT(send(*open(), {{.record = record}, {}, {.record = record, .delay = 1ms}}), IsEmpty());

    const auto driver = open();
    Reader reader{*driver, 3};
    const auto items = reader.take(3);
    EXPECT_EQ(items[1].record.body, "");
    for (const auto& item : {items[0], items[2]}) {
        const auto& got = item.record;
        EXPECT_EQ(std::tie(got.body, got.key, got.id, got.content_type, got.routing_key),
                  std::tie(record.body, record.key, record.id, record.content_type, record.routing_key));
        ASSERT_EQ(got.headers.size(), 2);
        EXPECT_EQ(got.headers[0].value, headers[0].value);
        EXPECT_GE(item.timestamp, before);
    }
}

TEST_F(Sqlite, ReleasedMessagesKeepTheirPlaceAndTheirCount) {
    const auto driver = open();
    publish(*driver, numbered(6));
    Reader first{*driver, 4};
    const auto items = first.take(4);
    first->window({});
    first.settle({items[2]});
    first.settle({items[3], items[0]}, Verb::release);
    EXPECT_THAT(first.take_all(), IsEmpty());
    EXPECT_EQ(depth(*driver), (Counts{4, 1, 0}));
    EXPECT_TRUE(first->close(soon()));

    Reader second{*driver, 10};
    const auto again = second.take(5);
    EXPECT_EQ(bodies(again), (Texts{"0", "1", "3", "4", "5"}));
    for (const auto& item : again) EXPECT_EQ(item.deliveries, 1);
}

TEST_F(Sqlite, SettlingInAnyOrderAcksEachMessageOnceAndLeavesNoRows) {
    const auto driver = open();
    auto texts = numbered(1000);
    publish(*driver, texts);
    const auto seed = testing::UnitTest::GetInstance()->random_seed();
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Reader reader{*driver, 200};
    std::vector<Incoming> held;
    Texts acked;
    while (acked.size() < texts.size()) {
        std::ranges::copy(reader.take_all(), std::back_inserter(held));
        ASSERT_EQ(depth(*driver), (Counts{texts.size() - acked.size() - held.size(), held.size(), 0}));
        std::ranges::shuffle(held, random);
        for (int i = 0; i < 80 && !held.empty(); ++i, held.pop_back()) {
            const auto verb = random() % 4 == 0 ? Verb::release : Verb::ack;
            reader.settle({held.back()}, verb);
            if (verb == Verb::ack) acked.emplace_back(held.back().record.body);
        }
    }
    EXPECT_TRUE(reader->close(soon()));
    std::ranges::sort(acked);
    std::ranges::sort(texts);
    EXPECT_EQ(acked, texts);
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM claims)"), 0);
}

TEST_F(Sqlite, TheWindowBoundsBytesButOneMessageAlwaysFits) {
    const auto driver = open();
    publish(*driver, {std::string(500, 'a'), std::string(60, 'b'), std::string(40, 'c'), "d"});
    Reader reader{*driver, 0};
    reader->window({.messages = 10, .bytes = 100});
    const auto large = reader.take_all();
    EXPECT_EQ(large.size(), 1);
    reader.settle(large);
    EXPECT_EQ(reader.take_all().size(), 2);
}

TEST_F(Sqlite, DelayedMessagesComeInDueOrderAndNeverEarly) {
    const auto driver = open();
    Reader reader{*driver, 10};
    const auto due = deadline_in(150ms);
    send(*driver, {{.record = {.body = "never"}, .delay = 24h},
                   {.record = {.body = "late"}, .delay = 150ms},
                   {.record = {.body = "early"}, .delay = 50ms},
                   {.record = {.body = "now"}}});
    EXPECT_EQ(bodies(reader.take(3)), (Texts{"now", "early", "late"}));
    EXPECT_GE(std::chrono::steady_clock::now(), due);
    EXPECT_EQ(depth(*driver), (Counts{0, 3, 1}));
}

TEST_F(Sqlite, MoreDueMessagesThanOneTransactionMovesAllArrive) {
    const auto driver = open();
    send(*driver, std::vector<Outgoing>(3000, {.delay = 1ms}));
    Reader reader{*driver, 4000};
    reader.take(3000);
    EXPECT_EQ(depth(*driver), (Counts{0, 3000, 0}));
}

TEST_F(Sqlite, BindingsAreAddedAndNamingNoneChangesNothing) {
    const auto driver = open();
    EXPECT_THAT(send(*driver, {routed("before.any")}, topic()), IsEmpty());
    for (const auto& address : {group("all"), group("some", {"a.*"}), group("some", {"#.z"}), group("some")}) {
        driver->prepare(address, Declare::yes, soon());
    }
    send(*driver, {routed("a.b"), routed("b.c"), routed("a.z"), routed("y.z")}, topic());
    send(*driver, {routed("direct")}, group("some"));
    Reader all{*driver, 10, group("all")};
    Reader some{*driver, 10, group("some")};
    EXPECT_EQ(bodies(all.take_all()), (Texts{"a.b", "b.c", "a.z", "y.z"}));
    EXPECT_EQ(bodies(some.take_all()), (Texts{"a.b", "a.z", "y.z", "direct"}));
}

TEST_F(Sqlite, AnEphemeralGroupLastsAsLongAsItsConsumer) {
    const auto driver = open();
    auto mine = group("mine");
    mine.ephemeral = true;
    Reader reader{*driver, 1, mine};
    reader.await_up();
    EXPECT_EQ((Reader{*driver, 1, mine}.await_down().code()), ErrorCode::invalid_argument);
    publish(*driver, {"a", "b"}, topic());
    EXPECT_EQ(bodies(reader.take(1)), Texts{"a"});
    EXPECT_TRUE(reader->close(soon()));
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM queues)"), 0);
    EXPECT_EQ(publish(*driver, {"late"}, mine).at(0).code(), ErrorCode::unroutable);
}

TEST_F(Sqlite, AnIdleConsumerCommitsNothing) {
    const auto driver = open();
    Reader reader{*driver, 10};
    reader.await_up();
    const auto size = std::filesystem::file_size(file().string() + "-wal");
    for (int i = 0; i < 10; ++i) EXPECT_THAT(reader.take_all(), IsEmpty());
    EXPECT_EQ(std::filesystem::file_size(file().string() + "-wal"), size);
}

TEST_F(Sqlite, MessagesThatAnOperatorDeletedAreSkipped) {
    const auto driver = open();
    publish(*driver, numbered(5));
    sql("DELETE FROM messages WHERE CAST(body AS TEXT) IN ('1', '4')");
    Reader reader{*driver, 10};
    const auto items = reader.take_all();
    EXPECT_EQ(bodies(items), (Texts{"0", "2", "3"}));
    reader.settle(items);
    EXPECT_TRUE(reader->close(soon()));
    EXPECT_EQ(depth(*driver), (Counts{0, 0, 0}));
}

TEST_F(Sqlite, WithoutDeclaringNothingIsCreated) {
    const auto driver = open();
    const auto expect_missing = [&](const Address& address) {
        EXPECT_THAT([&] { driver->prepare(address, Declare::no, soon()); }, fails_with(ErrorCode::not_found));
        EXPECT_THAT([&] { depth(*driver, address); }, fails_with(ErrorCode::not_found));
        EXPECT_EQ(publish(*driver, {"a"}, address, soon(), Declare::no).at(0).code(), ErrorCode::unroutable);
        EXPECT_EQ((Reader{*driver, 1, address, Declare::no}.await_down().code()), ErrorCode::not_found);
    };
    expect_missing(jobs());
    EXPECT_TRUE(std::filesystem::is_empty(folder()));
    driver->prepare({.name = "other"}, Declare::yes, soon());
    for (const auto& address : {jobs(), topic(), group("mail")}) expect_missing(address);
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM queues) + (SELECT count(*) FROM topics)"), 1);
}

}  // namespace
}  // namespace sqlite_test
