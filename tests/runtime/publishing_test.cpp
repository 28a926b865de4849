// The client's side of publishing: limits and callbacks.

#include <thread>

#include "conformance/fixture.hpp"
#include "support/errors.hpp"

namespace conformance {
namespace {

using millrace::Error;
using millrace::ErrorCode;
using support::fails_with;
using testing::ElementsAre;

using Publishing = OnBroker;

TEST_F(Publishing, RefusesWhatNoBrokerWouldTake) {
    millrace::Headers many;
    for (const auto& number : numbers(501)) many[number] = "";
    const std::pair<millrace::PublishOptions, const char*> too_large[] = {
        {{.headers = many}, "501 headers"},
        {{.key = std::string(70'000, 'k')}, "key and headers is 70000 bytes, and the limit is 60 KiB"},
        {{.headers = {{std::string(256, 'n'), ""}}}, "a header's name"},
        {{.id = std::string(256, 'i')}, "the id"},
    };
    for (const auto& [options, cause] : too_large) {
        EXPECT_THAT([&] { queue.publish("x", options); }, fails_with(ErrorCode::too_large, cause));
    }
    EXPECT_THAT([&] { queue.publish("x", {.routing_key = "k"}); }, fails_with(ErrorCode::invalid_argument, "topic"));
    EXPECT_THAT([&] { queue.publish_event("", 1); }, fails_with(ErrorCode::invalid_argument, "needs a name"));
    EXPECT_THAT(left_in(name), ElementsAre());
}

TEST_F(Publishing, ListsTheValuesOfARangeThatCannotBeEncoded) {
    const auto nan = std::numeric_limits<double>::quiet_NaN();
    EXPECT_THAT(
        [&] { queue.publish_all(std::vector{1.5, nan, 2.5, nan}); },
        testing::Throws<millrace::PublishError>(testing::Property(&millrace::PublishError::failed, ElementsAre(1, 3))));
    EXPECT_THAT(left_in(name), ElementsAre("1.5", "2.5"));
}

TEST_F(Publishing, TellsEachFailureOnceToItsCallbackOrToFlush) {
    const auto missing = millrace::connect(url_with("declare=false")).queue(name);
    std::optional<ErrorCode> told;
    missing.publish_async("x", {}, [&](const Error* error) { told = error->code(); });
    missing.flush();
    EXPECT_EQ(told, ErrorCode::not_found);

    missing.publish_async("x");
    EXPECT_THAT([&] { missing.flush(); }, fails_with(ErrorCode::not_found, "cannot publish to queue"));
    missing.flush();
}

TEST_F(Publishing, TellsAThreadOfItsFailureThoughAnotherHasFlushed) {
    const auto missing = millrace::connect(url_with("declare=false")).queue(name);
    missing.publish_async("x");
    std::jthread{[&] { EXPECT_THAT([&] { missing.flush(); }, fails_with(ErrorCode::not_found)); }}.join();
    EXPECT_THAT([&] { missing.flush(); }, fails_with(ErrorCode::not_found));
}

TEST_F(Publishing, PassesWhatACallbackThrowsToFlush) {
    queue.publish_async("x", {}, [&](const Error*) { queue.flush(); });
    EXPECT_THAT([&] { queue.flush(); }, fails_with(ErrorCode::invalid_argument, "callback cannot flush"));
}

TEST_F(Publishing, LetsCallbacksPublishThoughTheWindowIsFull) {
    for (int i = 0; i < 10'000; ++i) {
        queue.publish_async("x", {}, [&](const Error*) { queue.publish_async("y", {}, [](const Error*) {}); });
    }
    queue.flush();
    EXPECT_EQ(queue.stats().ready, 20'000U);
}

TEST_F(Publishing, SurvivesACallbackThatDropsTheLastHandle) {
    Seen seen;
    Gate dropped;
    auto own = std::make_shared<millrace::Queue>(millrace::connect(url).queue(name));
    own->publish_async("x", {}, [&, last = own](const Error*) mutable {
        dropped.wait();
        last.reset();
        seen.add("survived");
    });
    own.reset();
    dropped.open();
    EXPECT_THAT(seen.await(1), ElementsAre("survived"));
}

TEST_F(Publishing, RefusesASecondSettlementOfADelivery) {
    queue.publish("x");
    auto deliveries = queue.receive();
    deliveries.at(0).ack();
    EXPECT_THAT([&] { deliveries.at(0).reject("no"); }, fails_with(ErrorCode::invalid_argument, "settled already"));
}

}  // namespace
}  // namespace conformance
