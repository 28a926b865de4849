#include "drivers/kafka/holdings.hpp"

#include <gtest/gtest.h>

#include "core/arena.hpp"
#include "recorder.hpp"

namespace millrace::kafka {
namespace {

using kafka_test::acks;
using Verb = driver::Settlement::Verb;

constexpr driver::Window wide{1000, 1'000'000};

class KafkaHoldings : public testing::Test {
protected:
    /// Assigns partition 0 afresh, and fetches records 0 to `count` - 1, of ten bytes each.
    void fetch(std::uint64_t count) {
        auto& partition = holdings.assign(0, {});
        auto storage = std::make_shared<BatchStorage>(0);
        for (std::uint64_t offset = 0; offset < count; ++offset) {
            partition.mark.admit(static_cast<std::int64_t>(offset));
            storage->items.push_back({.record = {.body = "0123456789"}, .token = {partition.epoch, 0, offset}});
        }
        holdings.add(batch_of(storage));
    }

    std::vector<driver::Incoming> delivered(driver::Window window) {
        holdings.deliver(window);
        return inbox.told().items;
    }

    kafka_test::Recorder inbox;
    Holdings holdings{inbox};
};

TEST_F(KafkaHoldings, KeepWithinTheWindowButAlwaysFitOneMessage) {
    fetch(10);
    EXPECT_EQ(delivered({}).size(), 0U);
    EXPECT_EQ(delivered({5, 1}).size(), 1U);
    EXPECT_EQ(delivered({5, 35}).size(), 3U);
    EXPECT_EQ(delivered({5, 1000}).size(), 5U);
    holdings.settle(acks(inbox.told().items));
    EXPECT_EQ(delivered({2, 1000}).size(), 7U);
}

TEST_F(KafkaHoldings, DeliverWhatWasReleasedFirstAndNeverCommitPastIt) {
    fetch(4);
    const auto items = delivered({2, 1000});
    holdings.settle({{{items[0].token, Verb::release}, {items[1].token, Verb::ack}}});
    EXPECT_EQ(holdings.places().at(0).offset, 0);
    EXPECT_EQ(delivered({1, 1000}).back().token, items[0].token);
}

TEST_F(KafkaHoldings, HoldNothingOfWhatIsKeptAndNeverCommitPastIt) {
    fetch(6);
    const auto items = delivered({5, 1000});
    for (const auto i : {4, 1, 3, 0, 2})
        holdings.settle({{{items[i].token, i == 0 || i == 2 ? Verb::ack : Verb::keep}}});
    EXPECT_EQ(holdings.places().at(0), (Place{1, {{2, 3}}}));
    const auto last = delivered({1, 1000}).back();
    EXPECT_EQ(last.token.sequence, 5U);
    holdings.settle({{{last.token, Verb::keep}}});
    EXPECT_EQ(holdings.places().at(0), (Place{1, {{2, 3}}}));
    EXPECT_FALSE(holdings.has_waiting() || holdings.has_unsettled());
    EXPECT_TRUE(inbox.told().storage.front().expired());
}

TEST_F(KafkaHoldings, IgnoreTokensFromBeforeAPartitionWasRevoked) {
    fetch(3);
    const auto old = delivered(wide);
    fetch(3);
    EXPECT_EQ(inbox.told().losses, 1);
    EXPECT_EQ(delivered({3, 1000}).size(), 6U);
    holdings.settle(acks(old));
    EXPECT_EQ(holdings.places().at(0), Place{0});
}

TEST_F(KafkaHoldings, DoNotKeepAWholeRunForOneSlowRecord) {
    fetch(200);
    auto items = delivered(wide);
    const driver::Settlement slow{items[70].token, Verb::release};
    items.erase(items.begin() + 70);
    holdings.settle(acks(items));
    EXPECT_TRUE(inbox.told().storage.front().expired());

    holdings.settle({&slow, 1});
    const auto again = delivered(wide).back();
    EXPECT_EQ(again.record.body, "0123456789");
    holdings.settle(acks({&again, 1}));
    EXPECT_EQ(holdings.places().at(0), Place{200});
    EXPECT_TRUE(inbox.told().storage.back().expired());
}

}  // namespace
}  // namespace millrace::kafka
