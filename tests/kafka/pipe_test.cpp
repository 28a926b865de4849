// A partition without a leader, which takes librdkafka's mock cluster. That cannot describe a topic, so this goes
// straight to a Pipe.

#include "drivers/kafka/pipe.hpp"

#include "mock_cluster.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

TEST(Pipes, AreNotHeldUpByAPartitionWithoutALeader) {
    const kafka_test::MockCluster cluster{"t", 2};
    const auto partition_of = [](const std::string& key) {
        return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), 2, nullptr, nullptr);
    };
    const auto stuck = partition_of("k");
    std::string free_key = "k";
    while (partition_of(free_key) == stuck) free_key += 'k';
    cluster.set_leader(stuck, -1);
    const Settings settings{Url::parse("kafka://" + cluster.servers() + "?topic.metadata.refresh.interval.ms=500")};
    Bell bell;
    Pipe pipe{settings, 100'000, bell};
    const auto origin = std::make_shared<Origin>();
    origin->topic = "t";

    std::list<Parcel> held;
    const auto deadline = deadline_in(30s);
    const auto add = [&](std::string_view key, std::size_t count) {
        auto& parcel = held.emplace_back(origin, 0);
        parcel.letters.assign(count, {{.body = "x", .key = key}, 0, deadline, &parcel});
        parcel.unanswered = count;
        parcel.earliest = parcel.latest = deadline;
    };
    const auto await_receipts = [&](std::size_t count) {
        for (auto now = Clock{}.now(); origin->receipts.size() < count && now < deadline; now = Clock{}.now()) {
            const auto again = pipe.post(held, now);
            bell.wait_until(std::min({again, pipe.serve(now), now + 10ms}));
        }
        EXPECT_EQ(origin->receipts.size(), count);
    };
    for (std::size_t round = 1; round <= 4; ++round) {
        add("k", 10);
        add(round == 1 ? std::string_view{free_key} : "", 1);  // The instance must first meet the leader.
        await_receipts(round);
    }
    cluster.set_leader(stuck, 1);
    await_receipts(44);
    EXPECT_THAT(origin->errors, testing::IsEmpty());
}

}  // namespace
}  // namespace millrace::kafka
