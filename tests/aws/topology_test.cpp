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
    std::unique_ptr<driver::Driver> open() const {
        auto settings = aws::settings_of(Url::parse("sqs://us-east-1?endpoint=" + stub.url()),
                                         {{"AWS_EC2_METADATA_DISABLED", "true"},
                                          {"AWS_ACCESS_KEY_ID", "dummy"},
                                          {"AWS_SECRET_ACCESS_KEY", "dummy"}});
        settings.fetch = stub.fenced_fetch();
        return aws::make_driver_with(std::move(settings));
    }

    void prepare(const Address& address) const {
        open()->prepare(address, driver::Declare::yes, deadline_in(std::chrono::seconds{30}));
    }

    void join() const { prepare({.kind = Address::Kind::group, .name = their_topic, .group = "app"}); }

    void have_queue(const std::string& policy_id) {
        policy = Json::object({{"Id", policy_id}, {"Statement", their_topic}}).dump();
        exists = true;
    }

    Answer answer(const Asked& asked) {
        const auto action = asked.action();
        if (rights && !allows(*rights, action)) {
            return asked.body.starts_with('{') ? sqs_error(403, "AccessDenied") : sns_error(403, "AuthorizationError");
        }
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
    std::optional<std::string> rights;  ///< If set, every other action is denied.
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

TEST_F(Wiring, TakesNoRightButThoseThatTheDriverLists) {
    const Address group{.kind = Address::Kind::group, .name = "users", .group = "app"};
    answers["CreateTopic"] = {
        200, fmt::format("<CreateTopicResult><TopicArn>{}</TopicArn></CreateTopicResult>", their_topic)};
    answers["ListSubscriptionsByTopic"] = subscriptions("");
    policy = Json::object({{"Id", "millrace"}, {"Statement", Json::array()}}).dump();
    rights.emplace();
    for (const auto& need : open()->needs(group, driver::Use::consume))
        *rights += fmt::format("{}, {}, ", need.to_use, need.to_create);
    prepare(group);
    for (const char* action : {"CreateTopic", "CreateQueue", "SetQueueAttributes", "Subscribe"})
        EXPECT_THAT(stub.asked(action), SizeIs(1)) << action;
}

TEST_F(Wiring, ListsEachObjectAsAwsNamesItAndNoRightToMakeWhatIsGivenByItsArn) {
    const auto listed = [driver = open()](const Address& address, driver::Use use) {
        std::string text;
        for (const auto& need : driver->needs(address, use))
            text += fmt::format("{} [{}] [{}]", need.object, need.to_use, need.to_create);
        return text;
    };
    using enum driver::Use;
    EXPECT_EQ(listed({.name = "mail.send.fifo"}, publish),
              R"(SQS queue "mail-send.fifo" [sqs:GetQueueUrl, sqs:SendMessage] [sqs:CreateQueue])");
    EXPECT_EQ(listed({.name = "http://127.0.0.1:1/222222222222/orders", .looking = true}, consume),
              R"(SQS queue "orders" [sqs:ReceiveMessage, sqs:ChangeMessageVisibility] [])");
    EXPECT_EQ(listed({.kind = Address::Kind::topic, .name = "users"}, publish),
              R"(SNS topic "users" [sns:Publish] [sns:CreateTopic])");
    EXPECT_EQ(listed({.kind = Address::Kind::topic, .name = their_topic}, publish),
              R"(SNS topic "users" [sns:Publish] [])");
    EXPECT_THAT(stub.asked(), IsEmpty());
}

}  // namespace
}  // namespace aws_test
