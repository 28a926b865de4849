// Commands as handlers in a C++ program. tests/cli has the same through `millrace worker`.

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

Exec shell(const char* script, ExecOptions options = {}) { return exec({"sh", "-c", script}, options); }

using Commands = Simulated;

TEST_F(Commands, RunBesideOtherHandlersAndAreRetriedAlone) {
    app.on("in", [&](const Message& message) { seen.push_back("before " + std::to_string(message.attempt())); },
           {.name = "before"});
    app.on("in", shell("[ $MILLRACE_ATTEMPT = 3 ]"), {.name = "command"});
    app.on("in", [&](const Message& message) { seen.push_back("after " + std::to_string(message.attempt())); });
    app.queue("in");
    handle("x");
    EXPECT_THAT(seen, ElementsAre("before 1", "after 1", "after 2", "after 3"));
    EXPECT_THAT(dead_reasons(), IsEmpty());
}

TEST_F(Commands, AreJobsThatGetJson) {
    app.job("in", shell("cat >&2; exit 65"));
    handle("text");
    EXPECT_THAT(dead_reasons(), ElementsAre(R"("text")"));
}

TEST_F(Commands, GetOnlyTheirEventAndItsName) {
    app.topic("in");
    app.on("in", shell("echo $MILLRACE_EVENT $MILLRACE_EVENT_VERSION >&2; exit 65"), {.event = "paid"});
    harness().publish_event("in", "placed", 1);
    harness().publish_event("in", "paid", 1, {.version = 2});
    harness().drain();
    EXPECT_THAT(dead_reasons(), ElementsAre("paid 2"));
}

TEST_F(Commands, StreamOnTheVirtualClock) {
    app.queue("in", {.retry = {.attempts = 3}});
    app.on("in", shell(R"(while read -r line; do echo '{"retry_after":"1h"}'; done)", {.stream = true}));
    handle("x");
    EXPECT_EQ(harness().elapsed(), 2h);
    EXPECT_EQ(dead_reasons().size(), 1U);
}

TEST_F(Commands, ThatCannotRunStopOnlyAWorkerThatWouldRunThem) {
    app = App{{.url = "memory:"}};
    app.logger([](const LogRecord&) {});
    app.on(app.queue("missing"), exec({"no-such-program"}));
    app.on(app.queue("present"), exec({"true"}));
    EXPECT_THAT([&] { auto worker = app.start(); }, support::fails_with(ErrorCode::invalid_argument, "not on PATH"));
    EXPECT_EQ(app.start({.handles = {"present"}, .drain = true}).wait(), 0);
}

class RunningCommands : public testing::Test {
protected:
    RunningCommands() {
        app.logger([](const LogRecord&) {});
    }

    const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
    App app{{.url = "memory:"}};
};

TEST_F(RunningCommands, ReplyWithWhatTheyWriteToTheReplyFile) {
    const auto queue = app.queue(name);
    app.on(queue, shell(R"(tr a-z A-Z > "$MILLRACE_REPLY")"));
    const auto worker = app.start();
    EXPECT_EQ(queue.request<std::string>("quiet"), "QUIET");
}

TEST_F(RunningCommands, ReplyFromAStreamHoweverFastItGoes) {
    const auto queue = app.queue(name);
    app.on(queue, shell(R"(n=0; while read -r line; do echo "{\"reply\":$((n += 1))}"; done)", {.stream = true}));
    const auto worker = app.start();
    for (int number = 1; number <= 100; ++number) ASSERT_EQ(queue.request<int>("next"), number);
}

TEST_F(RunningCommands, AreDeduplicatedWhileLinesAreSentAhead) {
    const auto queue = app.queue(name);
    app.middleware(deduplicate(memory_store(), 1h));
    app.on(queue, shell(R"(n=0; while read -r line; do [ $((n += 1)) -le 1000 ] && echo ok || echo reject; done)",
                        {.stream = true}));
    for (int i = 0; i < 2000; ++i) queue.publish("x", {.id = std::to_string(i / 2)});
    auto worker = app.start({.drain = true});
    EXPECT_EQ(worker.wait(), 0);
    EXPECT_EQ(worker.health().handles.at(0).handled, 2000U);
    EXPECT_EQ(worker.health().handles.at(0).dead_lettered, 0U);
}

TEST_F(RunningCommands, AreSentNothingAfterAFailureThatStopsTheWorker) {
    const auto queue = app.queue(name, {.on_failure = OnFailure::stop});
    const auto* script = "n=0; while read -r line; do [ $((n += 1)) = 1000 ] && echo error || echo ok; done";
    app.on(queue, shell(script, {.stream = true}));
    for (int i = 0; i < 1100; ++i) queue.publish("x");
    EXPECT_EQ(app.start({.drain = true}).wait(), 1);
    EXPECT_EQ(queue.stats().ready, 101U);
}

}  // namespace
}  // namespace millrace
