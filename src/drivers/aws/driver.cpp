#include "drivers/aws/driver.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "drivers/aws/consumer.hpp"
#include "drivers/aws/leases.hpp"
#include "drivers/aws/producer.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using driver::Address;
using driver::Declare;

class AwsDriver final : public driver::Driver {
public:
    explicit AwsDriver(Settings settings) : client_(std::move(settings)) {}

    driver::Capabilities prepare(const Address& address, Declare declare, Deadline deadline) override {
        const auto name = name_of(address, client_.settings());
        const bool topic = address.kind == Address::Kind::topic;
        // A group that is about to be refused for its bindings must not be left subscribed, with nobody to read it.
        if (address.kind == Address::Kind::group && !address.bindings.empty()) {
            throw Error{ErrorCode::unsupported, "SNS cannot filter by bindings; use handlers with .event instead"};
        }
        const auto target = topology_.resolve(address, declare, deadline);
        return {.destination = topic ? "SNS topic " + quote(target.location)
                                     : fmt::format("SQS queue {} of account {}", quote(name.name),
                                                   printable(account_in(target.location))),
                .durable = true,
                .assigns_ids = true,
                .counts_deliveries = true,
                .limits_deliveries = target.redrives,
                .elastic_window = true,
                .max_delay = topic || name.fifo() ? 0min : 15min,
                .max_hold = longest_hold,
                .max_bytes = target.max_bytes,
                .max_window = deepest_window,
                // One FIFO key moves a message at a time, and the last in the window must still make its deadline.
                .publish_window = name.fifo() ? 256U : 1024U,
                .order = name.fifo() ? driver::Order::native : driver::Order::none};
    }

    std::unique_ptr<driver::Consumer> consume(const Address& address, Declare declare, driver::Inbox& inbox) override {
        return make_consumer(client_, topology_, address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const Address& address, Declare declare,
                                              driver::Outbox& outbox) override {
        return make_producer(client_, topology_, address, declare, outbox);
    }

    driver::Depth depth(const Address& address, Deadline deadline) override {
        return topology_.depth(address, deadline);
    }

    std::vector<driver::Need> needs(const Address& address, driver::Use use) override {
        const auto& settings = client_.settings();
        const auto name = name_of(address, settings);
        if (address.kind == Address::Kind::topic)
            return {{"SNS topic " + quote(name.name), "sns:Publish", name.location.empty() ? "sns:CreateTopic" : ""}};

        driver::Need queue{"SQS queue " + quote(name.name), name.location.empty() ? "sqs:GetQueueUrl, " : "",
                           name.exact ? "" : "sqs:CreateQueue"};
        if (use == driver::Use::publish) {
            queue.to_use += "sqs:SendMessage";
            return {queue};
        }
        queue.to_use += "sqs:ReceiveMessage, sqs:ChangeMessageVisibility";
        if (!address.looking) queue.to_use += ", sqs:DeleteMessage";
        if (address.kind != Address::Kind::group) return {queue};

        if (!name.exact) queue.to_create += ", sqs:GetQueueAttributes, sqs:SetQueueAttributes";
        const auto topic = topic_named(address.name, settings);
        return {queue,
                {"SNS topic " + quote(topic.name), "",
                 fmt::format("{}sns:Subscribe, sns:ListSubscriptionsByTopic, sns:GetSubscriptionAttributes",
                             topic.location.empty() ? "sns:CreateTopic, " : "")}};
    }

private:
    Client client_;
    Topology topology_{client_};
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver_with(Settings settings) {
    return std::make_unique<AwsDriver>(std::move(settings));
}

std::unique_ptr<driver::Driver> make_driver(const Url& url) {
    return make_driver_with(settings_of(url, current_environment()));
}

}  // namespace millrace::aws
