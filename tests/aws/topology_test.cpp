// What AWS does and the emulators do not: pages, other accounts and missing rights. A stub plays SQS and SNS.

#include <fmt/core.h>
#include <millrace/json.hpp>

#include <atomic>
#include <map>

#include "core/text.hpp"
#include "drivers/aws/driver.hpp"
#include "stub.hpp"
#include "support/errors.hpp"

namespace aws_test {
namespace {

using namespace millrace;
using driver::Address;
using support::fails_with;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* their_topic = "arn:aws:sns:us-east-1:222222222222:users";

Answer sns_error(int status, std::string_view code, std::string_view words = "") {
    return {status, fmt::format("<ErrorResponse><Error><Code>{}</Code><Message>{}</Message></Error></ErrorResponse>",
                                code, words)};
}

/// A page that has the group's queue, unless `arn` is empty.
Answer subscriptions(std::string_view arn, std::string_view next = "") {
    const auto member = fmt::format(
        "<member><SubscriptionArn>{}</SubscriptionArn><Endpoint>arn:aws:sqs:us-east-1:111111111111:users-app</"
        "Endpoint></member>",
        arn);
    return {200, fmt::format("<ListSubscriptionsByTopicResult><Subscriptions>{}</Subscriptions><NextToken>{}</"
                             "NextToken></ListSubscriptionsByTopicResult>",
                             arn.empty() ? "" : member, next)};
}

class Wiring : public testing::Test {
protected:
    void prepare(const Address& address) const {
        auto settings = aws::settings_of(Url::parse("sqs://us-east-1?endpoint=" + stub.url()),
                                         {{"AWS_EC2_METADATA_DISABLED", "true"},
                                          {"AWS_ACCESS_KEY_ID", "dummy"},
                                          {"AWS_SECRET_ACCESS_KEY", "dummy"}});
        settings.fetch = stub.fenced_fetch();
        aws::make_driver_with(std::move(settings))
            ->prepare(address, driver::Declare::yes, deadline_in(std::chrono::seconds{30}));
    }

    void join() const { prepare({.kind = Address::Kind::group, .name = their_topic, .group = "app"}); }

    void have_queue(const std::string& policy_id) {
        policy = Json::object({{"Id", policy_id}, {"Statement", their_topic}}).dump();
        exists = true;
    }

    Answer answer(const Asked& asked) {
        const auto action = asked.action();
        if (asked.body.ends_with("NextToken=a%2Fb")) return subscriptions("arn:subscription");
        if (const auto found = answers.find(action); found != answers.end()) return found->second;
        if (action == "CreateQueue") exists = true;
        const bool own_orders = asked.body == R"({"QueueName":"orders"})" || asked.body.find("/q\"") != npos;
        if (!exists && !own_orders) return sqs_error(400, "QueueDoesNotExist");
        const auto attributes = Json::object({{"Policy", policy}});
        return {200,
                Json::object({{"QueueUrl", "http://127.0.0.1:1/111111111111/q"}, {"Attributes", attributes}}).dump()};
    }

    std::map<std::string, Answer> answers{{"GetTopicAttributes", sns_error(403, "AuthorizationError")},
                                          {"ListSubscriptionsByTopic", sns_error(403, "AuthorizationError")},
                                          {"GetSubscriptionAttributes", {200, "<Attributes/>"}},
                                          {"Subscribe", {200, "<SubscribeResult/>"}}};
    std::string policy = Json::object({{"Id", "millrace"}, {"Statement", their_topic}}).dump();
    std::atomic<bool> exists = false;
    Stub stub{[this](const Asked& asked) { return answer(asked); }};
};

TEST_F(Wiring, MakesAMissingSiblingOnlyInOurOwnAccount) {
    for (const char* name :
         {"arn:aws:sqs:us-east-1:222222222222:orders.dead", "http://127.0.0.1:1/222222222222/orders.dead",
          "http://127.0.0.1:1/222222222222/bills.dead"}) {
        EXPECT_THAT([&] { prepare({.name = name}); }, fails_with(ErrorCode::not_found, "for 222222222222"));
    }
    EXPECT_THAT(stub.asked("CreateQueue"), IsEmpty());
    prepare({.name = "arn:aws:sqs:us-east-1:111111111111:orders.dead"});
    EXPECT_THAT(stub.asked("CreateQueue"), SizeIs(1));
}

TEST_F(Wiring, FindsASubscriptionBehindAnEmptyPageAndOneThatOutlivedItsQueue) {
    answers["ListSubscriptionsByTopic"] = subscriptions("", "a/b");
    join();
    EXPECT_THAT(stub.asked("CreateQueue"), SizeIs(1));
    EXPECT_THAT(stub.asked("GetSubscriptionAttributes"), SizeIs(1));
    EXPECT_THAT(stub.asked("Subscribe"), IsEmpty());
}

TEST_F(Wiring, DoesNotCountASubscriptionThatWasNeverConfirmed) {
    have_queue("theirs");
    answers["ListSubscriptionsByTopic"] = subscriptions("PendingConfirmation");
    join();
    EXPECT_THAT(stub.asked("Subscribe"), SizeIs(1));
}

TEST_F(Wiring, SubscribesAQueueOfOursThoughItMayNotList) {
    have_queue("millrace");
    join();
    ASSERT_THAT(stub.asked("Subscribe"), SizeIs(1));
    EXPECT_THAT(stub.asked("Subscribe")[0].body, HasSubstr("111111111111%3Ausers-app"));
}

TEST_F(Wiring, AcceptsASubscriptionThatItMayNotSeeAndSomeoneHasChanged) {
    have_queue("millrace");
    answers["Subscribe"] = sns_error(400, "InvalidParameter", "Subscription already exists with different attributes");
    EXPECT_NO_THROW(join());
}

TEST_F(Wiring, LeavesSomeoneElsesQueueAloneWhenItMayNotList) {
    have_queue("theirs");
    join();
    EXPECT_THAT(stub.asked("Subscribe"), IsEmpty());
}

TEST_F(Wiring, FailsWhenANewQueueMayNotBeSubscribed) {
    answers["Subscribe"] = sns_error(403, "AuthorizationError");
    EXPECT_THAT([this] { join(); }, fails_with(ErrorCode::denied, "sns:Subscribe"));
}

}  // namespace
}  // namespace aws_test
