// Seeded simulation, which is a property test of the runtime as well.

#include <cstdlib>
#include <map>
#include <set>

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using test::Faults;
using test::Simulation;
using testing::HasSubstr;

constexpr Faults none{.duplicate = 0, .reorder = 0, .lose_ack = 0, .crash = 0};
constexpr int numbers = 30;

/// Each number goes through a handler that fails now and then, and on to a batch handler. Gives what each saw.
std::pair<std::vector<int>, std::set<int>> relay(const Simulation& simulation, bool ordered = false) {
    std::pair<std::vector<int>, std::set<int>> seen;
    App app;
    app.queue("in", {.concurrency = 2, .ordered = ordered});
    app.queue("out");
    app.on("in", [&](int number, Context& context) {
        if (number % 10 == 9 && context.message().attempt() == 1) throw std::runtime_error{"not yet"};
        seen.first.push_back(number);
        context.publish("out", number);
    });
    app.on_batch("out", [&](std::span<const int> batch) { seen.second.insert(batch.begin(), batch.end()); },
                 {.max = 4});
    test::Harness harness{app, simulation};
    for (int number = 0; number < numbers; ++number) harness.publish("in", number, {.key = std::to_string(number % 3)});
    harness.drain();
    EXPECT_THAT(harness.messages("in"), testing::IsEmpty());
    return seen;
}

TEST(Simulations, ReplayASeedExactly) {
    const Simulation first{7}, again{7}, other{8};
    const auto seen = relay(first);
    EXPECT_EQ(relay(again), seen);
    EXPECT_EQ(again.report(), first.report());
    EXPECT_NE(relay(other), seen);
}

TEST(Simulations, DealEachFaultOnlyWhenAsked) {
    const auto calm = relay(Simulation{1, none}).first;
    EXPECT_EQ(calm.size(), numbers);
    for (const auto& [fault, words] : {std::pair{&Faults::duplicate, "arrives twice"},
                                       {&Faults::reorder, "ahead of"},
                                       {&Faults::lose_ack, "is lost"},
                                       {&Faults::crash, "crashes"}}) {
        auto faults = none;
        faults.*fault = 0.5;
        const Simulation simulation{1, faults};
        const auto seen = relay(simulation).first;
        EXPECT_NE(seen, calm) << words;
        EXPECT_EQ(seen.size() > calm.size(), fault != &Faults::reorder) << words;
        EXPECT_THAT(simulation.report(), HasSubstr(words));
    }
}

TEST(Simulations, LoseNothingAndKeepEachKeyInOrderOnFirstHandling) {
    test::simulate(100, [](const Simulation& simulation) {
        const bool ordered = simulation.seed() % 2 == 0;
        const auto [handled, passed_on] = relay(simulation, ordered);
        EXPECT_EQ(passed_on.size(), numbers) << simulation.report();
        std::map<int, int> next{{0, 0}, {1, 1}, {2, 2}};
        for (const int number : handled) {
            EXPECT_TRUE(!ordered || number <= next[number % 3]) << simulation.report();
            next[number % 3] = std::max(next[number % 3], number + 3);
        }
    });
}

TEST(Simulations, StopAtTheFirstFailureAndNameItsSeed) {
    std::vector<std::uint64_t> seeds;
    const auto scenario = [&](const Simulation& simulation) {
        seeds.push_back(simulation.seed());
        if (simulation.seed() == 3) throw std::runtime_error{"broken"};
    };
    const auto run = [&] { test::simulate(10, scenario); };
    EXPECT_THAT(run, support::fails_with(ErrorCode::handler_failed, "broken\nseed 3, which MILLRACE_SEED=3 replays"));

    seeds.clear();
    ::setenv("MILLRACE_SEED", "99", 1);
    run();
    EXPECT_THAT(seeds, testing::ElementsAre(99U));
    ::setenv("MILLRACE_SEED", "many", 1);
    EXPECT_THAT(run, support::fails_with(ErrorCode::invalid_argument, "MILLRACE_SEED"));
    ::unsetenv("MILLRACE_SEED");
}

TEST(Simulations, AnswerRequestsAndStartThreadHooksAgainAfterACrash) {
    int starts = 0, ends = 0;
    {
        App app;
        app.job("double", [](int number, Context& context) { context.reply(number * 2); });
        app.on_thread("double", [&] { ++starts; }, [&] { ++ends; });
        test::Harness harness{app, Simulation{1, {.crash = 0.5}}};
        for (int number = 0; number < 10; ++number) EXPECT_EQ(harness.request<int>("double", number), number * 2);
    }
    EXPECT_GT(starts, 1);
    EXPECT_EQ(starts, ends);
}

TEST(Simulations, RefuseAFaultThatWouldNeverEnd) {
    EXPECT_THAT([] { return Simulation(1, {.lose_ack = 1}); }, support::fails_with(ErrorCode::invalid_argument, "0.9"));
}

}  // namespace
}  // namespace millrace
