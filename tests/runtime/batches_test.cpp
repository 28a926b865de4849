// Batch handlers, on a virtual clock.

#include <set>

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Batches : public Simulated {
protected:
    using Numbers = std::vector<int>;

    /// Adds a batch handler that notes its members, and then calls `then`.
    void take(const BatchOptions& options, const std::function<void(std::span<const int>, BatchContext&)>& then = {}) {
        app.on_batch(
            "in",
            [this, then](std::span<const int> members, BatchContext& context) {
                batches.emplace_back(members.begin(), members.end());
                if (then) then(members, context);
            },
            options);
    }

    void publish(int count) {
        for (int number = 0; number < count; ++number) harness().publish("in", number);
    }

    std::vector<Numbers> batches;
};

TEST_F(Batches, RunWhenFullAndOtherwiseAfterTheirWait) {
    app.queue("in");
    take({.max = 3, .wait = 50ms});
    publish(4);
    harness().advance(49ms);
    EXPECT_THAT(batches, ElementsAre(Numbers{0, 1, 2}));
    harness().advance(1ms);
    EXPECT_THAT(batches, ElementsAre(Numbers{0, 1, 2}, Numbers{3}));
    EXPECT_EQ(harness().health().handles.at(0).handled, 4U);
}

TEST_F(Batches, FillFromTheFirstBecauseTheWindowIsNeverBelowTheirMax) {
    app.queue("in");
    take({.max = 500});
    publish(1000);
    harness().run();
    EXPECT_THAT(batches, ElementsAre(SizeIs(500), SizeIs(500)));
}

TEST_F(Batches, RefuseAPrefetchThatNoneCouldFill) {
    app.queue("in", {.prefetch = 10});
    take({.max = 11});
    EXPECT_THAT([&] { harness(); }, support::fails_with(ErrorCode::invalid_argument, "prefetch"));
}

TEST_F(Batches, RetryOnlyTheMemberThatFailed) {
    app.queue("in", {.retry = {.attempts = 2}});
    take({.max = 3}, [](std::span<const int> members, BatchContext& context) {
        context.fail(std::ranges::find(members, 1) - members.begin(), "odd one out");
    });
    publish(3);
    harness().drain();
    EXPECT_THAT(batches, ElementsAre(Numbers{0, 1, 2}, Numbers{1}));
    EXPECT_THAT(dead_reasons(), ElementsAre("odd one out"));
}

TEST_F(Batches, RetryAllButTheDecidedWhenTheHandlerThrows) {
    app.queue("in");
    take({.max = 3}, [](std::span<const int> members, BatchContext& context) {
        if (members.size() < 3) return;
        context.complete(1, Outcome::ok());
        throw std::runtime_error{"no"};
    });
    publish(3);
    harness().drain();
    EXPECT_THAT(batches, ElementsAre(Numbers{0, 1, 2}, Numbers{0, 2}));
}

TEST_F(Batches, LoseAnUndecodableMemberAndKeepTheirIndexesTrue) {
    app.queue("in");
    take({.max = 3},
         [&](std::span<const int>, BatchContext& context) { seen.emplace_back(context.message(1).body()); });
    for (const char* body : {"1", "two", "3"}) harness().publish("in", body);
    harness().drain();
    EXPECT_THAT(batches, ElementsAre(Numbers{1, 3}));
    EXPECT_THAT(seen, ElementsAre("3"));
    EXPECT_THAT(dead_reasons(), ElementsAre(HasSubstr("cannot decode")));
}

TEST_F(Batches, AreNeverEmpty) {
    app.queue("in");
    take({});
    handle("not a number");
    EXPECT_THAT(batches, IsEmpty());
    EXPECT_THAT(dead_reasons(), SizeIs(1));
}

TEST_F(Batches, FailForAnIndexPastTheirEnd) {
    app.queue("in", {.retry = {.attempts = 1}});
    take({}, [](std::span<const int>, BatchContext& context) { context.fail(1, "which?"); });
    handle(7);
    EXPECT_THAT(dead_reasons(), ElementsAre(HasSubstr("has no member 1")));
}

TEST_F(Batches, HoldOneMessageOfAKeyAndKeepItsOrderThroughRetries) {
    app.queue("in", {.concurrency = 2, .ordered = true});
    std::map<int, Numbers> done;
    take({.max = 10}, [&](std::span<const int> members, BatchContext& context) {
        std::set<int> keys;
        for (std::size_t i = 0; i < members.size(); ++i) {
            EXPECT_TRUE(keys.insert(members[i] % 3).second);
            const bool fails = members[i] == 4 && context.message(i).attempt() == 1;
            fails ? context.fail(i, "later") : done[members[i] % 3].push_back(members[i]);
        }
    });
    for (int number = 0; number < 12; ++number) harness().publish("in", number, {.key = std::to_string(number % 3)});
    harness().drain();
    EXPECT_THAT(done[0], ElementsAre(0, 3, 6, 9));
    EXPECT_THAT(done[1], ElementsAre(1, 4, 7, 10));
    EXPECT_THAT(done[2], ElementsAre(2, 5, 8, 11));
}

TEST_F(Batches, StillWaitWhileSomeOtherKeyIsHeldUp) {
    app.queue("in", {.ordered = true, .retry = {.backoff = 1h}});
    take({.max = 10, .wait = 1s}, [](std::span<const int> members, BatchContext& context) {
        if (members[0] == 0) context.fail(0, "later");
    });
    for (const int number : {0, 1}) harness().publish("in", number, {.key = "held"});
    for (const int number : {2, 3, 4}) {
        harness().advance(100ms);
        harness().publish("in", number, {.key = std::to_string(number)});
    }
    harness().advance(1s);
    EXPECT_THAT(batches, ElementsAre(Numbers{0}, Numbers{2, 3, 4}));
}

TEST_F(Batches, PublishAndReplyForTheirMembers) {
    app.queue("in");
    app.queue("out");
    take({}, [](std::span<const int> members, BatchContext& context) {
        context.publish("out", members.size());
        context.member(0).reply(members[0] * 2);
    });
    EXPECT_EQ(harness().request<int>("in", 21), 42);
    EXPECT_EQ(harness().messages("out").at(0).body(), "1");
}

TEST_F(Batches, CanBeCalledAloneByRunHandler) {
    app.queue("in");
    take({}, [](std::span<const int>, BatchContext& context) { context.fail(0, "no"); });
    EXPECT_EQ(test::run_handler<Outcome>(app, "in", 5), Outcome::error("no"));
    EXPECT_THAT(batches, ElementsAre(Numbers{5}));
}

}  // namespace
}  // namespace millrace
