#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// A user's store: a memory store that can be made to fail.
class Unreliable final : public IdStore {
public:
    Claim claim(std::string_view key, Timestamp now) override {
        if (cannot_claim) throw std::runtime_error{"no route to the store"};
        return inner_->claim(key, now);
    }
    std::size_t remember(std::string_view key, Timestamp now, Timestamp until) override {
        if (cannot_remember) throw std::runtime_error{"no route to the store"};
        return inner_->remember(key, now, until);
    }
    void release(std::string_view key) noexcept override { inner_->release(key); }

    bool cannot_claim = false, cannot_remember = false;

private:
    std::shared_ptr<IdStore> inner_ = memory_store();
};

class Deduplicate : public Simulated {
protected:
    Deduplicate() { app.queue("in"); }

    void use(DeduplicateOptions options = {}) { app.middleware(deduplicate(store, 1h, std::move(options))); }

    auto note(const std::string& prefix = "") {
        return [this, prefix](const Message& message) { seen.push_back(prefix + std::string{message.body()}); };
    }

    void defer_each() {
        app.on("in", [this](const Message& message, Context& context) {
            note()(message);
            pending.push_back(context.defer());
        });
    }

    /// Bodies "first" and "second", with one id.
    void publish_twice() {
        for (const auto* body : {"first", "second"}) harness().publish("in", body, {.id = "same"});
    }

    const std::shared_ptr<Unreliable> store = std::make_shared<Unreliable>();
    std::vector<Completion> pending;
};

TEST_F(Deduplicate, AcksACopyWithinTheWindowAndRunsOneAfterIt) {
    use();
    app.on("in", note());
    handle("first", {.id = "same"});
    harness().advance(59min);
    handle("copy", {.id = "same"});
    handle("other", {.id = "other"});
    harness().advance(1min);
    handle("late", {.id = "same"});
    EXPECT_THAT(seen, ElementsAre("first", "other", "late"));
    EXPECT_THAT(harness().messages("in"), IsEmpty());
    EXPECT_THAT(dead_reasons(), IsEmpty());
}

TEST_F(Deduplicate, RemembersNoKindOfFailure) {
    use();
    app.on("in", [&](const Message& message) {
        seen.push_back(std::to_string(message.attempt()));
        if (seen.size() == 1) throw std::runtime_error{"boom"};
        return std::array{Outcome::error("no"),     Outcome::retry_after(1s), Outcome::release(),
                          Outcome::unavailable(1s), Outcome::reject("no"),    Outcome::ok()}
            .at(seen.size() - 2);
    });
    for (int copy = 0; copy < 3; ++copy) handle("x", {.id = "same"});
    EXPECT_THAT(seen, ElementsAre("1", "2", "3", "4", "4", "4", "1"));
}

TEST_F(Deduplicate, KeepsACopyWaitingUntilADeferredOneSucceeds) {
    use();
    defer_each();
    publish_twice();
    harness().advance(2min);
    EXPECT_EQ(harness().health().handles.at(0).in_flight, 2U);
    pending.at(0).complete();
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("first"));
    EXPECT_EQ(harness().health().handles.at(0).in_flight, 0U);
    EXPECT_THAT(dead_reasons(), IsEmpty());
}

TEST_F(Deduplicate, RunsTheWaitingCopyAsAFirstAttemptIfTheOtherFails) {
    use();
    defer_each();
    publish_twice();
    harness().advance(2min);
    pending.at(0).complete(Outcome::reject("no"));
    harness().advance(1s);
    EXPECT_THAT(seen, ElementsAre("first", "second"));
    EXPECT_EQ(pending.at(1).message().attempt(), 1);
}

TEST_F(Deduplicate, StartsTheWindowWhenTheWorkEnds) {
    use();
    defer_each();
    harness().publish("in", "slow", {.id = "same"});
    harness().advance(2h);
    pending.at(0).complete();
    harness().run();
    handle("copy", {.id = "same"});
    EXPECT_THAT(seen, ElementsAre("slow"));
}

TEST_F(Deduplicate, FreesTheIdOfAnAttemptThatItsWorkerGaveUp) {
    use();
    defer_each();
    for (const auto* body : {"abandoned", "again"}) {
        {
            test::Harness worker{app};
            worker.publish("in", body, {.id = "same"});
            worker.run();
        }
        pending.clear();
    }
    EXPECT_THAT(seen, ElementsAre("abandoned", "again"));
}

TEST_F(Deduplicate, KeepsHandlersQueuesAndGroupsApart) {
    use();
    app.on("in", note("one "));
    app.on("in", note("two "));
    for (const auto* group : {"mail", "audit"}) {
        app.topic(group, {.destination = "users", .group = group});
        app.on(group, note(group + std::string{" "}));
    }
    publish_twice();
    for (const auto* body : {"first", "second"}) harness().publish("mail", body, {.id = "same"});
    harness().drain();
    EXPECT_THAT(seen, UnorderedElementsAre("one first", "two first", "mail first", "audit first"));
}

TEST_F(Deduplicate, SkipsOnARetryTheHandlerThatSucceeded) {
    use();
    app.on("in", note());
    app.on("in", [](const Message&) { return Outcome::error("no"); });
    handle("x");
    EXPECT_THAT(seen, ElementsAre("x"));
    EXPECT_EQ(harness().dead_letters("in").at(0).dead_letter()->attempts, 6);
}

TEST_F(Deduplicate, LeavesCopiesOutOfABatchAndRemembersEachMemberByItsOwnOutcome) {
    use();
    app.on_batch("in", [&](std::span<const std::string> bodies, BatchContext& batch) {
        seen.emplace_back();
        for (std::size_t i = 0; i < bodies.size(); ++i) {
            seen.back() += bodies[i];
            if (bodies[i] == "b") batch.complete(i, Outcome::reject("no"));
        }
    });
    for (const auto* round : {"aabc", "abcd"}) {
        for (const char c : std::string_view{round}) harness().publish("in", std::string{c}, {.id = std::string{c}});
        harness().drain();
    }
    EXPECT_THAT(seen, ElementsAre("abc", "bd"));
}

TEST_F(Deduplicate, LetsOuterMiddlewareTryAgainOrHideAFailure) {
    app.middleware([](Context&, const Next& next) {
        if (!next().is_ok()) next();
        return Outcome::ok();
    });
    use();
    app.on("in", [&](const Message& message) {
        note()(message);
        return seen.size() < 4 ? Outcome::error("no") : Outcome::ok();
    });
    publish_twice();
    handle("third", {.id = "same"});
    EXPECT_THAT(seen, ElementsAre("first", "first", "second", "second"));
}

TEST_F(Deduplicate, GoesByAChosenIdAndWarnsWhereThereIsNone) {
    use({.id = [](const Message& message) { return std::string{message.key()}; }});
    app.on("in", note());
    for (int copy = 0; copy < 2; ++copy) {
        handle("keyed", {.key = "order-1"});
        handle("bare", {.id = "same"});
    }
    EXPECT_THAT(seen, ElementsAre("keyed", "bare", "bare"));
    EXPECT_THAT(log, Contains(HasSubstr("has no id")));
}

TEST_F(Deduplicate, StoresNoIdOverItsLimit) {
    use({.id = [](const Message& message) { return std::string(message.payload<std::size_t>(), 'x'); }});
    app.on("in", note());
    for (const int size : {1024, 1024, 1025, 1025}) handle(size);
    EXPECT_THAT(seen, ElementsAre("1024", "1025", "1025"));
    EXPECT_THAT(log, Contains(HasSubstr("over 1 KiB")));
}

TEST_F(Deduplicate, WaitsForAStoreThatIsDownAndBurnsNoAttempt) {
    use();
    app.on("in", [&](const Message& message) { seen.push_back(std::to_string(message.attempt())); });
    store->cannot_claim = true;
    harness().publish("in", "x");
    harness().advance(20min);
    EXPECT_THAT(seen, IsEmpty());
    EXPECT_THAT(log, Contains(HasSubstr("no route to the store")));
    store->cannot_claim = false;
    harness().drain();
    EXPECT_THAT(seen, ElementsAre("1"));
}

TEST_F(Deduplicate, DoesNotRepeatAnEffectThatItCannotRemember) {
    use();
    app.on("in", note());
    store->cannot_remember = true;
    handle("x");
    EXPECT_THAT(seen, ElementsAre("x"));
    EXPECT_THAT(log, Contains(HasSubstr("cannot remember")));
}

TEST_F(Deduplicate, WarnsWhenItsStoreIsTooSmallEvenForAnEndlessWindow) {
    app.middleware(deduplicate(memory_store({.max_ids = 1}), Duration::max()));
    app.on("in", note());
    for (const auto* id : {"a", "a", "b"}) handle(id, {.id = id});
    EXPECT_THAT(seen, ElementsAre("a", "b"));
    EXPECT_THAT(log, Contains(HasSubstr("raise its max_ids")));
}

TEST_F(Deduplicate, NeedsAStoreAndAWindow) {
    EXPECT_THAT([] { deduplicate(nullptr, 1h); }, support::fails_with(ErrorCode::invalid_argument, "store"));
    EXPECT_THAT([&] { deduplicate(store, 0s); }, support::fails_with(ErrorCode::invalid_argument, "window"));
}

}  // namespace
}  // namespace millrace
