// The shapes of handlers, codecs, events and hooks, and the mistakes in registering them.

#include "runtime/simulated.hpp"
#include "support/errors.hpp"

namespace millrace {
namespace {

struct Order {
    int id;
};
MILLRACE_FIELDS(Order, id)

struct Reversed {
    std::string text;
};

}  // namespace

template <>
struct Codec<Reversed> {
    static std::string content_type() { return "application/x-reversed"; }
    static std::string encode(const Reversed& value) { return {value.text.rbegin(), value.text.rend()}; }
    static Reversed decode(std::string_view body) {
        if (body.empty()) throw std::length_error{"nothing to reverse"};
        return {{body.rbegin(), body.rend()}};
    }
};

namespace {

using namespace std::chrono_literals;
using support::fails_with;
using testing::ElementsAre;

using Handlers = Simulated;

Outcome free_function(const Order& order) noexcept { return order.id == 7 ? Outcome::ok() : Outcome::reject("wrong"); }

TEST_F(Handlers, ComeInManyShapes) {
    auto borrowed = [&, calls = 0](const Order&) mutable { seen.push_back("call " + std::to_string(++calls)); };
    app.on("in", free_function);
    app.on("in", [&](Order order) { seen.push_back(std::to_string(order.id)); });
    app.on<Order>("in",
                  [&](const auto& order, auto& context) { seen.push_back(std::to_string(order.id + context.slot())); });
    app.on("in",
           [&, only = std::make_unique<int>(1)](std::string_view body) { seen.emplace_back(body.substr(*only, 4)); });
    app.on("in", std::function<void(const std::vector<std::byte>&)>{
                     [&](const auto& bytes) { seen.push_back(std::to_string(bytes.size())); }});
    app.on("in", std::ref(borrowed));
    app.queue("in");
    handle(Order{7});
    borrowed({});
    EXPECT_THAT(seen, ElementsAre("7", "7", "\"id\"", "8", "call 1", "call 2"));
    EXPECT_THAT(dead_reasons(), ElementsAre());
}

TEST_F(Handlers, PassViewsWhereverTextIsWanted) {
    constexpr std::string_view name = "in";
    app.queue(name);
    app.topic("out");
    app.on(name, [](const Message& message, Context& context) {
        context.publish_event("out", "seen", 1, {.version = 0, .key = message.key()});
        return Outcome::reject(message.body());
    });
    handle("why", {.key = name});
    EXPECT_THAT(dead_reasons(), ElementsAre("why"));
    EXPECT_EQ(harness().messages("out").at(0).key(), "in");
    EXPECT_EQ(harness().messages("out").at(0).version(), "0");
}

TEST_F(Handlers, KeepTheirTopicThoughItsNameIsMisusedLater) {
    app.topic("in");
    app.on("in", [&](const std::string& body) { seen.push_back(body); });
    harness();
    EXPECT_THAT([&] { app.enqueue("in", 1); }, fails_with(ErrorCode::invalid_argument, "it is a topic"));
    EXPECT_THAT([&] { app.queue("in").publish(1); }, fails_with(ErrorCode::invalid_argument, "registered twice"));
    handle("x");
    EXPECT_THAT(seen, ElementsAre("x"));
}

TEST_F(Handlers, UseTheCodecOfTheirType) {
    app.queue("in");
    app.on("in", [&](const Reversed& value, Context& context) {
        seen = {value.text, std::string{context.message().body()}, std::string{context.message().content_type()}};
    });
    handle(Reversed{"abc"});
    handle("");
    EXPECT_THAT(seen, ElementsAre("abc", "cba", "application/x-reversed"));
    EXPECT_THAT(dead_reasons(), ElementsAre("cannot decode the body: nothing to reverse"));
}

TEST_F(Handlers, MayKeepACopyOfTheMessage) {
    std::vector<Message> kept;
    app.queue("in");
    app.on("in", [&](const Message& message) { kept.push_back(message); }, {.event = "made"});
    for (const int id : {1, 2}) harness().publish_event("in", "made", Order{id}, {.version = "v"});
    harness().run();
    EXPECT_EQ(kept.at(0).payload<Order>().id, 1);
    EXPECT_EQ(kept.at(0).version(), "v");
}

TEST_F(Handlers, GetEventsInAnyFormat) {
    const auto custom =
        EventFormat::custom([](const Event& event) { return EncodedEvent{.body = event.name + '|' + event.payload}; },
                            [](const Message& message) {
                                const auto body = message.payload<std::string>();
                                return Event{body.substr(0, body.find('|')), body.substr(body.find('|') + 1)};
                            });
    app.topic("renamed", {.events = EventFormat::envelope("type", "data")});
    app.topic("header", {.events = EventFormat::header("type")});
    app.topic("custom", {.events = custom});
    const Texts names{"custom", "header", "renamed"};
    for (const auto& name : names)
        app.on(name, [&](const std::string& text) { seen.push_back(text); }, {.event = "said"});
    for (const auto& name : names) harness().publish_event(name, "said", name);
    harness().run();
    EXPECT_THAT(seen, testing::UnorderedElementsAreArray(names));
    EXPECT_EQ(harness().messages("renamed").at(0).body(), R"({"type":"said","data":"renamed"})");
    EXPECT_EQ(harness().messages("header").at(0).header("type"), "said");
    EXPECT_EQ(harness().messages("custom").at(0).body(), R"(said|"custom")");
    EXPECT_THAT([&] { harness().publish_event("renamed", "said", Reversed{"x"}); },
                fails_with(ErrorCode::invalid_argument, "must be JSON"));
}

TEST_F(Handlers, AreWrappedByMiddlewareFromTheOutsideIn) {
    app.queue("in");
    app.on("in", [&](const Order&) { throw std::runtime_error{"inner"}; }, {.name = "h"});
    app.middleware([&](Context& context, const Next& next) {
        seen.emplace_back(context.handler());
        return next();
    });
    app.middleware([&](Context&, const Next& next) {
        try {
            return next();
        } catch (const std::runtime_error& error) {
            return Outcome::reject(std::string{"caught "} + error.what());
        }
    });
    handle(Order{1});
    EXPECT_THAT(seen, ElementsAre("h"));
    EXPECT_THAT(dead_reasons(), ElementsAre("caught inner"));
}

TEST_F(Handlers, TakeTheAppsDefaultsWhereTheyHaveNoOption) {
    app = App{{.url = "nowhere:", .defaults = {.retry = {.attempts = 3, .backoff = 1min}}}};
    app.queue("in", {.retry = {.factor = 1}});
    app.on("in", [](const Message&) { return Outcome::error("no"); });
    handle("x");
    EXPECT_EQ(harness().elapsed(), 2min);
}

TEST_F(Handlers, ReachOnlyMemoryUnderAHarnessWhateverTheyHold) {
    const auto real = connect("memory:outside").queue("out");
    app.use("out", real);
    app.queue("in");
    app.on("in", [&](const Message& message) { real.publish(message); });
    {
        test::Harness own{app};
        own.publish("in", "x");
        own.run();
        EXPECT_EQ(own.messages("out").size(), 1U);
    }
    EXPECT_EQ(real.receive(1, 0s).size(), 0U);
}

TEST_F(Handlers, CanBeRunAloneForTheirResult) {
    app.job("double", [](const Order& order) { return order.id * 2; });
    app.job("shout", [](const std::string& text, Context& context) {
        context.publish("double", Order{1});
        return text + std::string{context.message().header("mark").value()};
    });
    app.queue("in");
    app.on("in", free_function, {.event = "made"});
    app.on("in", [](const Order&) { throw std::out_of_range{"through"}; }, {.name = "thrower"});

    EXPECT_EQ(test::run_handler<int>(app, "double", Json::object({{"id", 21}})), 42);
    EXPECT_EQ(test::run_handler<std::string>(app, "shout", "hey", {.headers = {{"mark", "!"}}}), "hey!");
    EXPECT_EQ(test::run_handler<Outcome>(app, "made", Order{8}), Outcome::reject("wrong"));
    EXPECT_THROW(test::run_handler(app, "thrower", Order{1}), std::out_of_range);
    EXPECT_THAT([&] { test::run_handler<int>(app, "double", 5); }, fails_with(ErrorCode::undecodable));
    EXPECT_THAT([&] { test::run_handler<double>(app, "double", Order{1}); }, fails_with(ErrorCode::invalid_argument));
    EXPECT_THAT([&] { test::run_handler(app, "triple", 1); }, fails_with(ErrorCode::invalid_argument, "double, in"));
}

TEST_F(Handlers, OfInProcessEventsAllRunAndTheirErrorsAreGathered) {
    app.listen("made", [](const Order&) { throw std::runtime_error{"one"}; });
    app.listen("made", [&](const Json& order) { seen.push_back(order.dump()); });
    app.listen("made", [](const Reversed&) {});
    app.emit("unheard", 1);
    try {
        app.emit("made", Order{3});
        FAIL() << "nothing was thrown";
    } catch (const AggregateError& error) {
        EXPECT_THAT(error.what(), testing::StartsWith("2 handlers failed on \"made\": #1: one; #3: it takes another"));
        EXPECT_THROW(std::rethrow_exception(error.failures().at(0).exception), std::runtime_error);
    }
    EXPECT_THAT(seen, ElementsAre(R"({"id":3})"));
}

TEST(Registration, HasItsMistakesReportedAtTheStart) {
    const auto ignore = [](const Message&) {};
    const std::pair<std::function<void(App&)>, const char*> mistakes[] = {
        {[&](App& app) { app.on("inn", ignore); }, "unknown handle \"inn\"; the only choice is in"},
        {[](App& app) { app.queue("in", {}); }, "registered twice"},
        {[](App& app) { app.topic("in"); }, "registered twice"},
        {[&](App& app) { app.on("in", ignore, {.name = "first"}); }, "two handlers named \"first\""},
        {[&](App& app) { app.on("in", ignore, {.name = "a,b"}); }, "no comma"},
        {[&](App& app) { app.topic("t"), app.on("t", ignore); }, "needs a group"},
        {[&](App& app) { app.job("j", ignore, {.destination = "in"}); }, "both read"},
        {[](App& app) { app.queue("q", {.retry = {.attempts = 0}}); }, "handle \"q\": retry.attempts"},
        {[](App& app) { app.queue("q", {.dead_letter = "q"}); }, "its own dead letters"},
        {[](App& app) { app.queue("a\nb"); }, "control characters"},
        {[](App& app) { app.queue("q", {.url = "memory"}); }, "the url of handle \"q\": bad URL"},
    };
    for (const auto& [make_mistake, cause] : mistakes) {
        App app{{.url = "memory:mistakes"}};
        app.logger([](const LogRecord&) {});
        app.queue("in");
        app.on("in", ignore, {.name = "first"});
        make_mistake(app);
        EXPECT_THAT([&] { const auto worker = app.start(); }, fails_with(ErrorCode::invalid_argument, cause));
        EXPECT_EQ(app.run(), 2) << cause;
    }
    EXPECT_THAT([] { const auto worker = App{}.start(); }, fails_with(ErrorCode::invalid_argument, "nothing to run"));
}

}  // namespace
}  // namespace millrace
