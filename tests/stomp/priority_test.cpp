#include "stomp/fixture.hpp"

namespace conformance {
namespace {

class Priorities : public OnBroker {
protected:
    const millrace::Queue sorting = millrace::connect(url_with("prioritized=true")).queue("prioritized." + name);
};

// More than the broker reads from its store at once.
TEST_F(Priorities, GoHighestFirstAndInOrderWithinALevel) {
    Texts expected;
    for (const int priority : {-1, 0, 1}) {
        Texts level;
        for (const auto& number : numbers(300)) {
            sorting.publish_async(level.emplace_back(std::to_string(priority) + ' ' + number), {.priority = priority});
        }
        expected.insert(expected.begin(), level.begin(), level.end());
    }
    sorting.flush();
    const auto first = take(sorting, 1);
    EXPECT_EQ(first.at(0).priority(), 1);
    expected.erase(expected.begin());
    EXPECT_EQ(take_bodies(sorting, expected.size()), expected);
}

TEST_F(Priorities, AreRefusedBeyondWhatTheUrlVouchesFor) {
    using support::fails_with;
    constexpr auto unsupported = millrace::ErrorCode::unsupported;
    EXPECT_THAT([&] { queue.publish("a", {.priority = 1}); }, fails_with(unsupported, "no priorities"));
    EXPECT_THAT([&] { sorting.publish("a", {.priority = 2}); }, fails_with(unsupported, "-1 to 1"));
}

}  // namespace
}  // namespace conformance
