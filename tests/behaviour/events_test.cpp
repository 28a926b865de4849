// Named events, on a real broker.

#include <thread>

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::Context;
using millrace::Message;
using millrace::Outcome;
using testing::ElementsAre;
using testing::IsEmpty;

struct Blocked {
    int user_id;
};
MILLRACE_FIELDS(Blocked, user_id)

bool validate(const Blocked& event) { return event.user_id > 0; }

class Events : public OnBroker {
protected:
    millrace::Topic subscribe(millrace::HandleOptions options = {}) {
        options.destination = name;
        options.group = "g";
        auto topic = app.topic("bus", std::move(options));
        topic.declare();
        return topic;
    }

    void note(const std::string& event) {
        app.on("bus",
               [this](const Blocked& payload, Context& context) {
                   const auto& message = context.message();
                   seen.add(std::string{message.event()} + ' ' + std::string{message.version()} + ' ' +
                            std::to_string(payload.user_id));
               },
               {.event = event});
    }

    Seen seen;
    millrace::App app = make_app({.retry = {.backoff = 10ms}});
    const std::string dead = name + ".g.dead";
};

TEST_F(Events, ReachTheHandlersOfTheirNameAndTheRestAreSkipped) {
    const auto bus = subscribe();
    note("user_blocked");
    note("user_freed");
    bus.publish_event("user_blocked", Blocked{1}, {.version = "2019-05-11"});
    bus.publish_event("unheard_of", millrace::Json::object({{"any", "thing"}}));
    bus.publish(R"({"payload":{"user_id":2},"version":3,"event":"user_freed"})");
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("user_freed 3 2", "user_blocked 2019-05-11 1"));
    EXPECT_THAT(bus.receive(1, a_moment), IsEmpty());
    EXPECT_THAT(left_in(dead), IsEmpty());
}

TEST_F(Events, ComeBackAfterAnErrorAndGoAfterOk) {
    const auto bus = subscribe();
    app.on("bus",
           [&](const Message& message) {
               seen.add(std::to_string(message.payload<Blocked>().user_id));
               if (message.attempt() == 2) throw 42;  // NOLINT(*-throw-by-value-*): whatever is thrown is an error
               return message.attempt() == 1 ? Outcome::error("not yet") : Outcome::ok();
           },
           {.event = "user_blocked"});
    bus.publish_event("user_blocked", Blocked{5});
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("5", "5", "5"));
    EXPECT_THAT(bus.receive(1, a_moment), IsEmpty());
}

TEST_F(Events, ThatAreMalformedOrInvalidBecomeDeadLetters) {
    const auto bus = subscribe();
    note("user_blocked");
    const Texts bodies{"not json", R"({"payload":{}})", R"({"event":"user_blocked","payload":{}})",
                       R"({"event":"user_blocked","payload":{"user_id":0}})"};
    bus.publish_all(bodies);
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), IsEmpty());
    EXPECT_EQ(sorted(take_bodies(broker.queue(dead), 4)), bodies);
}

TEST_F(Events, ThatAreInvalidAreNotPublished) {
    const auto bus = subscribe();
    EXPECT_EQ(error_of([&] { bus.publish_event("user_blocked", Blocked{0}); }), millrace::ErrorCode::invalid_argument);
    EXPECT_THAT(bus.receive(1, a_moment), IsEmpty());
}

TEST_F(Events, CanBePublishedReceivedAndAckedWithoutAWorker) {
    const auto bus = subscribe();
    bus.publish_event("user_blocked", Blocked{9}, {.version = "1"});
    const auto message = take(bus, 1).at(0);
    EXPECT_EQ(message.body(), R"({"event":"user_blocked","payload":{"user_id":9},"version":"1"})");
    EXPECT_EQ(message.event(), "user_blocked");
    EXPECT_EQ(message.payload<Blocked>().user_id, 9);
    EXPECT_THAT(bus.receive(1, a_moment), IsEmpty());
}

TEST_F(Events, AreFetchedOnlyAsFastAsTheyAreHandled) {
    const auto bus = subscribe();
    for (int i = 1; i <= 50; ++i) bus.publish_event_async("user_blocked", Blocked{i});
    bus.flush();
    Gate gate;
    note("user_blocked");
    app.on("bus", [&](const Message&) { gate.wait(); });
    const auto worker = app.start();
    seen.await(1);
    std::this_thread::sleep_for(a_moment);
    EXPECT_EQ(worker.health().handles.at(0).in_flight, 1U);
    gate.open();
    EXPECT_EQ(seen.await(50).size(), 50U);
}

}  // namespace
}  // namespace conformance
