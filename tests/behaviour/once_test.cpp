// Once-only effects, and the ids that they rest on, on a real broker.

#include <filesystem>

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::IsEmpty;

class Once : public OnBroker {
protected:
    Seen seen;
};

TEST_F(Once, CopiesOfAMessageRunOnceAcrossSlotsAndAreAllAcked) {
    for (const auto& number : numbers(20)) {
        for (int copy = 0; copy < 3; ++copy) queue.publish_async(number, {.id = "payment-" + number});
    }
    queue.flush();
    auto app = make_app({.concurrency = 4});
    app.middleware(millrace::deduplicate(millrace::memory_store(), 1h));
    app.on(app.queue(name), [&](const std::string& body) { seen.add(body); });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_EQ(sorted(seen.now()), sorted(numbers(20)));
    EXPECT_THAT(left_in(name), IsEmpty());
}

TEST_F(Once, AHandlerIsNotSkippedUntilWhatItPublishedIsConfirmed) {
    queue.publish("x", {.id = "same"});
    auto app = make_app({.retry = {.backoff = 10ms}});
    app.middleware(millrace::deduplicate(millrace::memory_store(), 1h));
    app.queue("missing", {.url = "memory:?declare=false", .destination = name + "-missing"});
    app.on(app.queue(name), [&](const Message& message, millrace::Context& context) {
        seen.add(std::to_string(message.attempt()));
        if (message.attempt() == 1) context.publish("missing", "receipt");
    });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("1", "2"));
}

TEST_F(Once, AMessageKeepsOneIdThroughRetriesReplaysAndMoves) {
    queue.publish("given", {.id = "payment-17"});
    queue.publish("assigned");
    auto app = make_app({.retry = {.attempts = 2, .backoff = 10ms}});
    const auto handle = app.queue(name);
    const auto note = [&](const Message& each) { seen.add(std::string{each.body()} + ' ' + std::string{each.id()}); };
    app.on(handle, [&](const Message& message) {
        note(message);
        return Outcome::error("not yet");
    });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_EQ(handle.replay(), 2U);
    EXPECT_EQ(app.run({.drain = true}), 0);

    const auto folder = testing::TempDir() + name;
    std::filesystem::create_directory(folder);
    const auto far = capabilities().durable ? "sqlite:" + folder + "/elsewhere.db" : "memory:elsewhere";
    const auto elsewhere = millrace::connect(far).queue(name);
    const auto back = broker.queue(name + "-back");
    EXPECT_EQ(dead_letters.move_to(elsewhere), 2U);
    EXPECT_EQ(elsewhere.move_to(back), 2U);
    for (const auto& message : take(back, 2)) note(message);
    std::filesystem::remove_all(folder);

    auto sightings = seen.now();
    std::ranges::sort(sightings);
    EXPECT_GT(sightings.at(0).size(), std::string_view{"assigned "}.size());
    Texts wanted(5, sightings.at(0));
    wanted.resize(10, "given payment-17");
    EXPECT_EQ(sightings, wanted);
}

TEST_F(Once, AMessageThatIsMovedBeforeAnyHandlerSeesItKeepsItsId) {
    queue.publish("x");
    const std::string first{receive(queue, 1).at(0).message().id()};
    EXPECT_NE(first, "");
    const auto other = millrace::connect(url).queue(name + "-other");
    EXPECT_TRUE(eventually([&] { return queue.move_to(other) == 1; }));
    EXPECT_EQ(take(other, 1).at(0).id(), first);
}

}  // namespace
}  // namespace conformance
