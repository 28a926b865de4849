// A schedule on the real clock, which takes up to a minute.

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using Ticks = OnBroker;

TEST_F(Ticks, ComeAtTheStartOfAMinute) {
    auto app = make_app();
    app.schedule(name, "* * * * *", "tick", {.only_worker = true});
    const auto worker = app.start();
    const auto deliveries = queue.receive(1, 90s);
    ASSERT_EQ(deliveries.size(), 1U);
    const auto minute = std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now());
    EXPECT_THAT(std::string{deliveries[0].message().id()}, testing::StartsWith(millrace::format_timestamp(minute)));
    EXPECT_EQ(deliveries[0].message().body(), R"("tick")");
}

}  // namespace
}  // namespace conformance
