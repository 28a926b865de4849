#include "support/bare.hpp"

#include <cstdlib>
#include <random>

namespace bare {
namespace {

using Verb = Settlement::Verb;

class BareDriver : public testing::Test {
protected:
    /// What a walk with this window keeps.
    Words walk(std::uint32_t window, const std::function<bool(const std::string&)>& acks) {
        Receiver receiver{*driver, queue, window};
        auto kept = receiver.walk(acks);
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
        EXPECT_THAT(receiver.lost_ends(), testing::IsEmpty());
        return kept;
    }

    Words look() {
        return walk(1000, [](const auto&) { return false; });
    }

    Url url = Url::parse(std::getenv("BROKER_URL"));
    std::unique_ptr<Driver> driver = open(url);
    Address queue{.name = "bare-" + std::to_string(std::random_device{}())};
    Sender sender{*driver, queue};
};

TEST_F(BareDriver, AWalkKeepsFarMoreThanItsWindowAndLeavesThemInOrder) {
    const auto bodies = numbers(10'300);
    sender.publish_all(bodies);
    const auto is_removed = [](const std::string& body) { return body.ends_with('7') || body.starts_with("12"); };
    auto rest = bodies;
    std::erase_if(rest, is_removed);
    EXPECT_EQ(look(), bodies);
    EXPECT_EQ(walk(1000, is_removed), rest);
    EXPECT_EQ(look(), rest);
}

TEST_F(BareDriver, AWalkGoesOnWhenItHasKeptAllButOnePlaceOfItsWindow) {
    sender.publish_all(numbers(3000));
    EXPECT_EQ(walk(100, [](const std::string& body) { return std::stoi(body) >= 99; }), numbers(99));
    EXPECT_EQ(look(), numbers(99));
}

TEST_F(BareDriver, AWalkThatEndsEarlyLeavesTheOrder) {
    sender.publish_all(numbers(1500));
    for (const bool ordered : {false, false, true}) {
        Receiver receiver{*driver, {.name = queue.name, .ordered = ordered}, 100};
        for (int i = 0; i < 1150; ++i) receiver.settle(receiver.next(), Verb::keep);
        EXPECT_TRUE(receiver->close(deadline_in(patience)));
        auto left = look();
        // An exclusive reader gives up its order once it passes a message by.
        if (ordered) std::ranges::sort(left, {}, [](const std::string& body) { return std::stoi(body); });
        EXPECT_EQ(left, numbers(1500));
    }
}

TEST_F(BareDriver, ALookerGetsOnlyWhatNoWorkerHasRoomFor) {
    Receiver worker{*driver, queue, 5};
    Receiver looker{*driver, {.name = queue.name, .looking = true}};
    worker.probe();
    looker.probe();
    sender.publish_all(numbers(6));
    EXPECT_EQ(looker.next().record.body, "5");
}

TEST_F(BareDriver, NamesTheRightsThatAGroupNeeds) {
    EXPECT_THAT(driver->needs({.kind = Address::Kind::group, .name = "users", .group = "mail"}, Use::consume),
                testing::Contains(testing::FieldsAre(R"(queue "Consumer.mail.VirtualTopic.users")", "read", "admin")));
}

}  // namespace
}  // namespace bare
