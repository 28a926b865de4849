#include "sqlite/fixture.hpp"

namespace sqlite_test {
namespace {

using testing::IsEmpty;

Address replies() { return {.kind = Address::Kind::replies}; }

Outgoing reply(std::string_view body, std::string_view to) { return {.record = {.body = body, .routing_key = to}}; }

TEST_F(Sqlite, EachReplyReachesItsOwnCallerAndCreatesNothing) {
    const auto driver = open();
    driver->prepare(jobs(), Declare::yes, soon());
    EXPECT_TRUE(driver->prepare(replies(), Declare::no, soon()).carries_replies);
    Reader first{*driver, 10, replies(), Declare::no};
    Reader second{*driver, 10, replies()};
    first.await_up();
    second.await_up();
    const auto one = first->reply_address();
    const auto two = second->reply_address();
    EXPECT_THAT(send(*driver, {reply("a", one), reply("b", two), reply("x", "nobody"), reply("y", ""), reply("c", one)},
                     replies()),
                IsEmpty());
    EXPECT_EQ(bodies(first.take_all()), (Texts{"a", "c"}));
    EXPECT_EQ(bodies(second.take_all()), Texts{"b"});
    EXPECT_TRUE(first->close(soon()));
    EXPECT_TRUE(second->close(soon()));
    EXPECT_THAT(send(*driver, {reply("late", one)}, replies()), IsEmpty());
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM topics)"), 0);
    EXPECT_EQ(sql("SELECT count(*) FROM queues"), 1);
}

TEST_F(Sqlite, TheReplyQueuesOfKilledCallersGoAndTheirIdsAreUsedAgain) {
    for (int i = 0; i < 3; ++i) {
        Child child{[&] {
            const auto driver = open();
            Reader caller{*driver, 0, replies()};
            caller.await_up();
            send(*driver, {reply("unread", caller->reply_address())}, replies());
            Child::suspend();
        }};
        child.await_suspension();
        child.kill();
        EXPECT_EQ(sql("SELECT sum(id) FROM queues"), 1);
        EXPECT_EQ(sql("SELECT count(*) FROM messages"), 1);
    }
    EXPECT_THAT(send(*open(), {reply("late", "millrace.reply.gone")}, replies()), IsEmpty());
    EXPECT_EQ(sql("SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM queues)"), 0);
}

}  // namespace
}  // namespace sqlite_test
