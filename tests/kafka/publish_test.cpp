// Which partition a record goes to, and what it carries.

#include <set>

#include "fixture.hpp"

namespace kafka_test {
namespace {

using testing::SizeIs;

class Publishes : public OnKafka {
protected:
    static std::set<std::int32_t> partitions_in(const std::vector<millrace::Message>& messages) {
        std::set<std::int32_t> partitions;
        for (const auto& message : messages) partitions.insert(message.partition().value());
        return partitions;
    }
};

TEST_F(Publishes, WithoutKeysTakeThePartitionsInTurn) {
    const auto wide = millrace::connect(url_with("partitions=4")).queue(name);
    // At first, partitions whose leaders are not known yet are passed over.
    EXPECT_TRUE(eventually([&] {
        for (const auto& body : numbers(4)) wide.publish(body);
        return partitions_in(take(wide, 4)).size() == 4;
    }));
}

TEST_F(Publishes, FollowAPartitionerThatTheUrlNames) {
    const auto wide = millrace::connect(url_with("partitions=4&partitioner=consistent")).queue(name);
    for (const auto& body : numbers(4)) wide.publish(body);
    EXPECT_THAT(partitions_in(take(wide, 4)), SizeIs(1));
}

TEST_F(Publishes, KeepTheirOrderAndTheirOwnHeadersThroughManyBatches) {
    constexpr int count = 20'000;
    const auto type_of = [](int i) { return "type/" + std::to_string(i / 7 % 6); };
    const auto id_of = [](int i) { return i % 11 == 0 ? "id" + std::to_string(i) : ""; };
    for (int i = 0; i < count; ++i) {
        queue.publish_async(std::to_string(i), {.id = id_of(i), .content_type = type_of(i)});
        if (i % 8000 == 0) queue.flush();
    }
    queue.flush();
    const auto messages = take(queue, count);
    ASSERT_THAT(messages, SizeIs(count));
    for (int i = 0; i < count; ++i) {
        ASSERT_EQ(messages[i].body(), std::to_string(i));
        ASSERT_EQ(messages[i].content_type(), type_of(i));
        ASSERT_EQ(messages[i].id(), id_of(i).empty() ? name + ":0:" + std::to_string(i) : id_of(i));
    }
}

}  // namespace
}  // namespace kafka_test
