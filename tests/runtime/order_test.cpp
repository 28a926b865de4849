// Order by key, on a virtual clock.

#include <map>
#include <random>

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Ordering : public Simulated {
protected:
    /// Each body's key is its first letter, or none for "-".
    void publish(const Texts& bodies) {
        for (const auto& body : bodies) harness().publish("in", body, {.key = body[0] == '-' ? "" : body.substr(0, 1)});
    }

    /// Notes each body, and fails those that end in "!".
    void add_handler() {
        app.on("in", [this](const std::string& body) {
            seen.push_back(body);
            return body.ends_with('!') ? Outcome::error("no") : Outcome::ok();
        });
    }
};

TEST_F(Ordering, HoldsAFailingKeyWhileOthersFlow) {
    app.queue("in", {.concurrency = 4, .ordered = true, .retry = {.attempts = 2}});
    add_handler();
    publish({"a1!", "a2", "b1", "-1!", "a3", "-2", "b2"});
    harness().run();
    EXPECT_THAT(seen, ElementsAre("a1!", "b1", "-1!", "-2", "b2"));
    seen.clear();
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("a1!", "-1!", "a2", "a3"));
    EXPECT_EQ(dead_reasons().size(), 2U);
}

TEST_F(Ordering, KeepsAReleasedMessageAheadOfItsKey) {
    app.queue("in", {.ordered = true, .prefetch = 10});
    app.on("in", [&](const Message& message) {
        seen.push_back(std::string{message.body()} + '#' + std::to_string(message.attempt()));
        return seen.size() == 1 ? Outcome::release() : Outcome::ok();
    });
    publish({"a1", "a2"});
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("a1#1", "a1#1", "a2#1"));
}

TEST_F(Ordering, StopsFetchingOnceParkedMessagesFillTheWindow) {
    app.queue("in", {.ordered = true, .retry = {.attempts = 2}, .prefetch = 3});
    add_handler();
    publish({"a1!", "a2", "a3", "b1"});
    harness().run();
    EXPECT_THAT(seen, ElementsAre("a1!"));
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("a1!", "a1!", "a2", "a3", "b1"));
}

TEST_F(Ordering, BlocksAKeyRatherThanSkipAMessageWhenAsked) {
    app.queue("in", {.ordered = true, .retry = {.attempts = 1}, .on_failure = OnFailure::block_key});
    add_handler();
    publish({"a1!", "a2", "-1!", "b1"});
    harness().advance(24h);
    EXPECT_THAT(seen, ElementsAre("a1!", "-1!", "b1"));
    EXPECT_EQ(harness().dead_letters("in").at(0).body(), "-1!");
    EXPECT_EQ(harness().health().handles.at(0).blocked_keys, 1U);
    EXPECT_EQ(harness().health().handles.at(0).in_flight, 2U);
}

TEST_F(Ordering, IsNeededToBlockAKey) {
    app.queue("in", {.on_failure = OnFailure::block_key});
    add_handler();
    EXPECT_THAT([&] { harness(); }, support::fails_with(ErrorCode::unsupported, "needs .ordered"));
}

/// Handlers answer at random, now or later. Each message must end once, as handled or dead, and in its key's order.
void play(unsigned seed) {
    std::mt19937 random{seed};
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const bool ordered = below(2) == 0;
    App app{{.url = "nowhere:"}};
    app.logger([](const LogRecord&) {});
    app.queue("in", {.concurrency = 1 + below(4),
                     .ordered = ordered,
                     .retry = {.attempts = 3, .hold = below(2) == 0},
                     .prefetch = below(2) == 0 ? std::optional{1 + below(8)} : std::nullopt});

    std::map<std::string, std::vector<int>> published, ended;
    std::map<std::string, int> open;
    std::size_t dead = 0;
    const auto answer = [&](const Message& message) {
        const Outcome outcomes[] = {Outcome::ok(),        Outcome::ok(),      Outcome::error("e"),
                                    Outcome::reject("r"), Outcome::release(), Outcome::retry_after(below(3) * 1s)};
        const auto& outcome = outcomes[below(6)];
        const bool last =
            outcome.kind() == Outcome::Kind::reject || (message.attempt() == 3 && outcome != Outcome::release());
        if (outcome.is_ok() || last) ended[std::string{message.key()}].push_back(message.payload<int>());
        dead += last && !outcome.is_ok() ? 1 : 0;
        --open[std::string{message.key()}];
        return outcome;
    };
    std::vector<Completion> completions;
    app.on("in", [&](const Message& message, Context& context) {
        const int at_once = ++open[std::string{message.key()}];
        EXPECT_TRUE(!ordered || at_once == 1);
        if (below(2) == 0) return answer(message);
        completions.push_back(context.defer());
        return Outcome::ok();
    });

    test::Harness harness{app};
    for (int number = 0; number < 60 || !completions.empty(); ++number) {
        if (number < 60) {
            const auto key = std::to_string(below(5));
            published[key].push_back(number);
            harness.publish("in", number, {.key = key});
        }
        if (!completions.empty() && below(2) == 0) {
            const auto chosen = completions.begin() + below(static_cast<int>(completions.size()));
            chosen->complete(answer(chosen->message()));
            completions.erase(chosen);
        }
        number < 59 ? harness.advance(below(500) * 1ms) : harness.drain();
    }

    for (auto& [key, numbers] : ended) {
        if (!ordered) std::ranges::sort(numbers);
    }
    EXPECT_EQ(ended, published);
    EXPECT_EQ(harness.dead_letters("in").size(), dead);
    EXPECT_THAT(harness.messages("in"), IsEmpty());
    EXPECT_EQ(harness.health().handles.at(0).in_flight, 0U);
}

TEST(AnyHandlers, EndEachMessageOnceAndInOrder) {
    for (unsigned seed = 1; seed <= 100 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        play(seed);
    }
}

}  // namespace
}  // namespace millrace
