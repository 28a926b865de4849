// Jobs and the error hook, on a real broker.

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::Failure;
using millrace::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Puts {
    std::string message;
};
MILLRACE_FIELDS(Puts, message)

class Jobs : public OnBroker {
protected:
    Seen seen;
    millrace::App app = make_app();
    const std::string job = name + ".puts";
};

TEST_F(Jobs, ReachAWorkerFromAProgramThatOnlyEnqueues) {
    make_app().enqueue(job, Puts{"Hello, world!"});
    app.job(job, [&](const millrace::Json& arguments) { seen.add(arguments.at("message").as<std::string>()); });
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("Hello, world!"));
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr("at least once")));
}

TEST_F(Jobs, AreBareJsonOnAQueueOfTheirName) {
    app.enqueue(job, "a \"string\"", {.headers = {{"a", "b"}}});
    const auto message = take(broker.queue(job), 1).at(0);
    EXPECT_EQ(message.body(), R"("a \"string\"")");
    EXPECT_EQ(message.content_type(), "application/json");
    EXPECT_EQ(message.headers(), (millrace::Headers{{"a", "b"}}));
}

TEST_F(Jobs, TakeAStringAsJsonUnlessItIsMarkedAsSomethingElse) {
    app.job(job, [&](const std::string& text) { seen.add(text); });
    app.enqueue(job, "quoted");
    broker.queue(job).publish("plain");
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("plain", "quoted"));
}

TEST_F(Jobs, ThatFailGoBackAndEndTheWorkerWhenToldToStop) {
    const auto fail = [&](const Puts&) {
        seen.add("ran");
        throw std::runtime_error{"boom"};
    };
    app.job(job, fail, {.on_failure = millrace::OnFailure::stop});
    app.enqueue(job, Puts{"x"});
    EXPECT_EQ(app.run(), 1);
    EXPECT_THAT(seen.now(), ElementsAre("ran"));
    EXPECT_THAT(log.now(), testing::Contains(HasSubstr("boom")));
    EXPECT_EQ(take(broker.queue(job), 1).at(0).attempt(), 1);
}

TEST_F(Jobs, ThatFailAreRemovedWhenTheErrorHookSaysSo) {
    app.job(job, [](const Puts&) { throw std::out_of_range{"boom"}; }, {.on_failure = millrace::OnFailure::stop});
    app.on_error([&](const Failure& failure) {
        EXPECT_EQ(failure.handle(), job);
        EXPECT_NE(failure.exception(), nullptr);
        seen.add(std::string{failure.reason().substr(0, 13)} + ' ' + std::string{failure.message().body()} + ' ' +
                 std::string{failure.message().header("a").value_or("-")});
        return Outcome::ok();
    });
    app.enqueue(job, Puts{"x"}, {.headers = {{"a", "b"}}});
    broker.queue(job).publish("{");
    EXPECT_EQ(app.run({.drain = true}), 0);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("cannot decode { -", R"(boom {"message":"x"} b)"));
    EXPECT_THAT(left_in(job), IsEmpty());
    EXPECT_THAT(left_in(job + ".dead"), IsEmpty());
}

TEST_F(Jobs, RunApartFromMessagingWhenAsked) {
    app.job(job, [&](const Puts&) { seen.add("job"); });
    app.queue(name).publish("x");
    app.on(name, [&](const std::string&) { seen.add("message"); });
    app.enqueue(job, Puts{"x"});
    EXPECT_EQ(app.run({.only = millrace::Only::messaging, .drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("message"));
    queue.publish("y");
    EXPECT_EQ(app.run({.only = millrace::Only::jobs, .drain = true}), 0);
    EXPECT_THAT(seen.now(), ElementsAre("message", "job"));
}

}  // namespace
}  // namespace conformance
