#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

Outgoing ranked(std::string_view body, int priority, millrace::Duration delay = {}, std::string_view key = {}) {
    static std::map<int, std::pair<std::string, millrace::driver::Header>> headers;
    auto& [text, header] = headers[priority];
    text = std::to_string(priority);
    header = {.name = millrace::driver::headers::priority, .value = text};
    return {.record = {.body = body, .key = key, .headers = {&header, 1}}, .delay = delay};
}

TEST_F(Sqlite, PrioritiesDrainStrictlyInEachGroupAndEachIsFirstInFirstOut) {
    const auto driver = open();
    for (const auto* name : {"a", "b"}) driver->prepare(group(name), Declare::yes, soon());
    send(*driver,
         {ranked("last", -1000), ranked("low 1", -1), ranked("plain", 0), ranked("high 1", 1), ranked("low 2", -1),
          ranked("top 1", 100), ranked("high 2", 1), ranked("top 2", 1000)},
         topic());
    const Texts expected{"top 1", "top 2", "high 1", "high 2", "plain", "low 1", "low 2", "last"};
    auto looking = group("a");
    looking.looking = true;
    for (const auto& address : {looking, group("a"), group("b")}) {
        EXPECT_EQ(depth(*driver, address), (Counts{8, 0, 0}));
        Reader reader{*driver, 10, address};
        EXPECT_EQ(bodies(reader.take(8)), expected);
    }
}

TEST_F(Sqlite, AnyMixOfSendsAcksAndReleasesFetchesTheBestReadyMessage) {
    const auto seed = testing::UnitTest::GetInstance()->random_seed();
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto driver = open();
    const auto texts = numbered(400);
    Reader reader{*driver, 0};
    std::set<std::pair<int, std::size_t>> ready;
    std::vector<std::pair<Incoming, std::pair<int, std::size_t>>> held;
    for (std::size_t sent = 0; sent < texts.size() || !ready.empty() || !held.empty();) {
        std::vector<Outgoing> messages;
        for (auto count = random() % 16; count > 0 && sent < texts.size(); --count, ++sent) {
            const int priority = static_cast<int>(random() % 5) - 2;
            messages.push_back(ranked(texts[sent], priority));
            ready.emplace(-priority, sent);
        }
        send(*driver, messages);
        reader->window({.messages = 16, .bytes = 1000});
        for (const auto& item : reader.take_all()) {
            ASSERT_EQ(item.record.body, texts[ready.begin()->second]);
            held.emplace_back(item, ready.extract(ready.begin()).value());
        }
        reader->window({});
        std::ranges::shuffle(held, random);
        for (int i = 0; i < 12 && !held.empty(); ++i, held.pop_back()) {
            const bool release = random() % 3 == 0;
            reader.settle({held.back().first}, release ? Verb::release : Verb::ack);
            if (release) ready.insert(held.back().second);
        }
        ASSERT_TRUE(reader.take_all().empty());
    }
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM claims)"), 0);
}

TEST_F(Sqlite, ADueMessageOfHighPriorityGoesFirstHoweverManyAreDue) {
    const auto driver = open();
    std::vector<Outgoing> messages{ranked("low", -1)};
    messages.resize(3000, ranked("plain", 0, 1ms));
    messages.resize(4500, ranked("high", 5, 2ms));
    messages.push_back(ranked("never", 9, 24h));
    send(*driver, messages);
    await_true([&] { return depth(*driver) == Counts{4500, 0, 1}; });
    Texts expected(1500, "high");
    expected.resize(4499, "plain");
    expected.emplace_back("low");
    Reader reader{*driver, 5000};
    EXPECT_TRUE(bodies(reader.take(4500)) == expected);
}

TEST_F(Sqlite, PrioritiesKeepTheirPlacesThroughACrash) {
    send(*open(), {ranked("c", -3), ranked("b", 0), ranked("a", 3)});
    Child child{[&] {
        const auto driver = open();
        Reader reader{*driver, 3};
        reader.take(3);
        Child::suspend();
    }};
    child.await_suspension();
    child.kill();
    const auto driver = open();
    send(*driver, {ranked("c2", -3), ranked("b2", 0), ranked("a2", 3)});
    Reader reader{*driver, 10};
    const auto items = reader.take(6);
    EXPECT_EQ(bodies(items), (Texts{"a", "a2", "b", "b2", "c", "c2"}));
    EXPECT_EQ(items[0].deliveries, 2);
    EXPECT_EQ(items[1].deliveries, 1);
}

TEST_F(Sqlite, OrderedConsumersPassHeldKeysInEveryPriority) {
    const auto driver = open();
    send(*driver, {ranked("held", 2, {}, "x"), ranked("x", 1, {}, "x"), ranked("x", 0, {}, "x"),
                   ranked("x", -1, {}, "x"), ranked("low", -1, {}, "y"), ranked("plain", 0), ranked("high", 1)});
    const Address ordered{.name = "jobs", .ordered = true};
    Reader first{*driver, 1, ordered};
    EXPECT_EQ(bodies(first.take(1)), Texts{"held"});
    Reader second{*driver, 10, ordered};
    EXPECT_EQ(bodies(second.take_all()), (Texts{"high", "plain", "low"}));
    EXPECT_EQ(depth(*driver), (Counts{3, 4, 0}));
}

}  // namespace
}  // namespace sqlite_test
