#include <millrace/millrace.hpp>

#include "amqp/fixture.hpp"
#include "support/errors.hpp"

namespace amqp_test {
namespace {

using support::fails_with;

TEST(Priorities, GoHighestFirstAndOutlastARetry) {
    const auto driver = open(broker_url({{"max_priority", "5"}}));
    const auto address = new_queue();
    const auto queue = connect(url_text("max_priority=5")).queue(address.name);
    for (const int priority : {0, 1, 5, 3}) queue.publish(std::to_string(priority), {.priority = priority});
    Receiver receiver{*driver, address, 1};
    const auto first = receiver.next();
    EXPECT_THAT(headers_of(first), ElementsAre(testing::Pair("millrace-priority", "5")));
    Sender{*driver, address}.publish(first.record);
    receiver.settle(first);
    EXPECT_THAT(receiver.take(4), ElementsAre("5", "3", "1", "0"));
}

TEST(Priorities, AreRefusedBeyondWhatTheQueueKeeps) {
    const auto refuses = [](const std::string& query, const std::string& arguments, int priority, const char* words) {
        const auto name = new_queue().name;
        if (!arguments.empty()) plain({"declare_queue", name, arguments});
        EXPECT_THAT([&] { connect(url_text(query)).queue(name).publish("a", {.priority = priority}); },
                    fails_with(ErrorCode::unsupported, words))
            << query << arguments;
    };
    refuses("", "", 1, "no priorities");
    refuses("max_priority=5", "", 6, "0 to 5");
    refuses("max_priority=5", "", -1, "0 to 5");
    refuses("max_priority=5", "{}", 1, "no priorities");
    refuses("max_priority=5", R"({"x-max-priority": 2})", 3, "0 to 2");
    refuses("max_priority=5", R"({"x-queue-type": "quorum"})", 1, "no priorities");
}

}  // namespace
}  // namespace amqp_test
