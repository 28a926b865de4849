#include "drivers/aws/topology.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using driver::Address;
using driver::Declare;

constexpr std::size_t usual_topic_bytes = std::size_t{256} * 1024;
constexpr const char* fourteen_days = "1209600";

/// The `Id` of the policy of a group's queue that we made.
constexpr std::string_view our_policy = "millrace";

std::string key_of(const Address& address) {
    return fmt::format("{}\n{}\n{}", static_cast<int>(address.kind), address.name, address.group);
}

std::string body_of(Reply reply) {
    if (reply.error) throw Error{reply.error->code(), reply.error->what()};
    return std::move(reply.body);
}

/// SNS's lists of attributes.
Fields pairs_in(std::string_view xml) {
    Fields fields;
    for (auto& entry : xml_list(xml, "Attributes")) fields[entry["key"]] = entry["value"];
    return fields;
}

template <class Number>
std::optional<Number> number_in(const Fields& fields, std::string_view name) {
    return parse_number<Number>(value_of(fields, name));
}

struct Queue {
    std::string url;
    Fields attributes;  ///< None if we may not read them.
};

/// The calls that resolve one address.
class Survey {
public:
    Survey(Client& client, Deadline deadline, std::stop_token stop)
        : client_(client), settings_(client.settings()), deadline_(deadline), stop_(std::move(stop)) {}

    Target resolve(const Address& address, Declare declare) {
        const auto name = name_of(address, settings_);
        if (address.kind == Address::Kind::topic) return topic(name, declare);

        const bool group = address.kind == Address::Kind::group;
        bool enveloped = group && settings_.envelope;
        auto queue = find_queue(name);
        if (!queue && (declare == Declare::no || name.exact)) throw missing("queue", name);
        if (group && declare == Declare::yes) {
            enveloped = join(topic_named(address.name, settings_), name, queue);
        } else if (!queue) {
            auto attributes = Json::object();
            if (address.dead_letters) attributes["MessageRetentionPeriod"] = fourteen_days;
            queue = create_queue(name, std::move(attributes));
        }
        const auto& attributes = queue->attributes;
        return {.location = queue->url,
                .max_bytes = number_in<std::size_t>(attributes, "MaximumMessageSize").value_or(largest_queue_message),
                .visibility = std::chrono::seconds{number_in<int>(attributes, "VisibilityTimeout").value_or(30)},
                .redrives = attributes.empty() || !value_of(attributes, "RedrivePolicy").empty(),
                .enveloped = enveloped,
                .assumed = attributes.empty() && !name.location.empty()};
    }

    driver::Depth depth(const Address& address) {
        const auto name =
            address.kind == Address::Kind::topic ? queue_named(address.name, settings_) : name_of(address, settings_);
        const auto queue = find_queue(name);
        if (!queue) throw missing("queue", name);
        const auto count = [&](const char* attribute) {
            return number_in<std::uint64_t>(queue->attributes, attribute);
        };
        return {count("ApproximateNumberOfMessages"), count("ApproximateNumberOfMessagesNotVisible"),
                count("ApproximateNumberOfMessagesDelayed")};
    }

private:
    Reply call(const Request& request) { return client_.call(request, deadline_, stop_); }

    Reply sns(std::string_view action, std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
        return call(form_request(Service::sns, action, fields));
    }

    /// Whether the login is good, but lacks the right to this one action.
    static bool forbidden(const Reply& reply) {
        return reply.code.starts_with("AccessDenied") || reply.code == "AuthorizationError";
    }

    Error missing(std::string_view what, const Name& name) const {
        return {ErrorCode::not_found,
                fmt::format("{} {} does not exist in {}{}", what, quote(name.name), settings_.region,
                            name.account.empty() ? "" : " for " + name.account)};
    }

    std::optional<Queue> find_queue(const Name& name) {
        Queue queue{name.location, {}};
        if (queue.url.empty()) {
            auto request = Json::object({{"QueueName", name.name}});
            if (!name.account.empty()) request["QueueOwnerAWSAccountId"] = name.account;
            auto reply = call({Service::sqs, "GetQueueUrl", request.dump()});
            if (reply.failed_with(ErrorCode::not_found)) return std::nullopt;
            queue.url = required(json_fields(body_of(std::move(reply))), "QueueUrl", Service::sqs);
        }
        auto reply = call(queue_request("GetQueueAttributes", queue.url, R"("AttributeNames":["All"])"));
        if (reply.failed_with(ErrorCode::not_found)) return std::nullopt;
        if (!forbidden(reply)) queue.attributes = json_fields(body_of(std::move(reply)), "Attributes");
        return queue;
    }

    /// A bare name is looked up in our own account. STS could tell too, but many private networks cannot reach it.
    bool is_in_our_account(const Name& name) {
        if (name.account.empty()) return true;
        const auto origin = find_queue({name.origin});
        return origin && account_in(origin->url) == name.account;
    }

    Queue create_queue(const Name& name, Json attributes) {
        // SQS would make it in our account, whichever was meant.
        if (!is_in_our_account(name)) throw missing("queue", name);
        if (name.fifo()) attributes["FifoQueue"] = "true";
        const auto request = Json::object({{"QueueName", name.name}, {"Attributes", std::move(attributes)}});
        auto reply = call({Service::sqs, "CreateQueue", request.dump()});
        // Another process may have made it first, in its own way.
        if (!reply.code.ends_with("Exists")) required(json_fields(body_of(std::move(reply))), "QueueUrl", Service::sqs);
        // A new queue may take a second to be seen.
        while (true) {
            if (auto queue = find_queue(name)) return *queue;
            std::this_thread::sleep_for(100ms);
        }
    }

    std::string required(const Fields& fields, std::string_view name, Service service) const {
        if (auto value = value_of(fields, name); !value.empty()) return value;
        throw Error{ErrorCode::invalid_argument, fmt::format("{} answered without a {}; is it an endpoint of {}?",
                                                             settings_.endpoint(service).url, name, name_of(service))};
    }

    std::string arn_of(const Name& topic, std::string_view account) const {
        if (!topic.location.empty()) return topic.location;
        return fmt::format("arn:{}:sns:{}:{}:{}", settings_.partition(), settings_.region, account, topic.name);
    }

    Target topic(const Name& name, Declare declare) {
        auto arn = name.location;
        Reply creation;
        if (arn.empty() && declare == Declare::yes) {
            // This is also how SNS looks up a name. It changes no topic that exists.
            creation = sns("CreateTopic", {{"Name", name.name},
                                           {"Attributes.entry.1.key", name.fifo() ? "FifoTopic" : ""},
                                           {"Attributes.entry.1.value", name.fifo() ? "true" : ""}});
            if (!forbidden(creation) && creation.code != "InvalidParameter") {
                arn = required(xml_fields(body_of(creation), "CreateTopicResult"), "TopicArn", Service::sns);
            }
        }
        if (arn.empty()) {
            // Unlike a listing of topics, this needs no right.
            const auto identity = body_of(call(form_request(Service::sts, "GetCallerIdentity", {})));
            arn = arn_of(name, required(xml_fields(identity, "GetCallerIdentityResult"), "Account", Service::sts));
        }
        auto reply = sns("GetTopicAttributes", {{"TopicArn", arn}});
        if (reply.failed_with(ErrorCode::not_found)) throw Error{creation.error.value_or(missing("topic", name))};
        const auto attributes = forbidden(reply) ? Fields{} : pairs_in(body_of(std::move(reply)));
        return {.location = arn,
                .max_bytes = number_in<std::size_t>(attributes, "MaximumMessageSize").value_or(usual_topic_bytes),
                .assumed = attributes.empty() && creation.body.empty()};
    }

    /// Makes sure that the queue exists and gets the topic's messages. Returns whether they come enveloped.
    bool join(const Name& topic_name, const Name& name, std::optional<Queue>& queue) {
        if (queue && queue->attributes.empty()) return settings_.envelope;
        const auto arn = topic(topic_name, Declare::yes).location;
        const bool is_new = !queue;
        if (is_new) {
            // The policy comes with the queue, so that a crash cannot leave one that we no longer know for ours.
            const auto policy = Json::object(
                {{"Version", "2012-10-17"}, {"Id", our_policy}, {"Statement", Json::array({grant(arn, name)})}});
            queue = create_queue(name, Json::object({{"Policy", policy.dump()}}));
        }
        const auto queue_arn = fmt::format("arn:{}:sqs:{}:{}:{}", settings_.partition(), settings_.region,
                                           account_in(queue->url), name.name);
        // Even a new queue may have one, because a subscription outlives a queue of the same name.
        const auto subscription = subscription_of(arn, queue_arn);
        if (subscription == Subscription::raw || subscription == Subscription::enveloped)
            return subscription == Subscription::enveloped;

        // Another account's topic often lets us subscribe but not look. Subscribing twice is harmless, and the process
        // that made our queue may have died before it did so.
        const bool unseen = subscription == Subscription::unseen;
        if (unseen && !is_new && !is_ours(*queue)) return settings_.envelope;
        if (!queue->attributes.empty()) admit(arn, name, *queue);
        auto reply = sns("Subscribe", {{"TopicArn", arn},
                                       {"Protocol", "sqs"},
                                       {"Endpoint", queue_arn},
                                       {"Attributes.entry.1.key", "RawMessageDelivery"},
                                       {"Attributes.entry.1.value", settings_.envelope ? "false" : "true"}});
        const bool exists =
            reply.error && std::string_view{reply.error->what()}.find("already exists") != std::string_view::npos;
        if (!(unseen && (exists || (forbidden(reply) && !is_new)))) body_of(std::move(reply));
        return settings_.envelope;
    }

    enum class Subscription : std::uint8_t { none, raw, enveloped, unseen };

    /// Where we may see that it exists, but not its attributes, the URL is trusted.
    Subscription subscription_of(const std::string& topic_arn, const std::string& queue_arn) {
        for (std::string page;;) {
            auto reply = sns("ListSubscriptionsByTopic", {{"TopicArn", topic_arn}, {"NextToken", page}});
            if (forbidden(reply)) return Subscription::unseen;
            const auto body = body_of(std::move(reply));
            for (auto& subscription : xml_list(body, "Subscriptions")) {
                // One that delivers nothing has "PendingConfirmation" or "Deleted" in place of an ARN.
                const auto& arn = subscription["SubscriptionArn"];
                if (subscription["Endpoint"] != queue_arn || !arn.starts_with("arn:")) continue;
                reply = sns("GetSubscriptionAttributes", {{"SubscriptionArn", arn}});
                const bool raw = forbidden(reply)
                                     ? !settings_.envelope
                                     : value_of(pairs_in(body_of(std::move(reply))), "RawMessageDelivery") == "true";
                return raw ? Subscription::raw : Subscription::enveloped;
            }
            page = value_of(xml_fields(body, "ListSubscriptionsByTopicResult"), "NextToken");
            if (page.empty()) return Subscription::none;
        }
    }

    static bool is_ours(const Queue& queue) {
        return value_of(json_fields(value_of(queue.attributes, "Policy")), "Id") == our_policy;
    }

    Json grant(const std::string& topic_arn, const Name& queue) const {
        const auto resource = fmt::format("arn:{}:sqs:{}:*:{}", settings_.partition(), settings_.region, queue.name);
        return Json::object(
            {{"Effect", "Allow"},
             {"Principal", Json::object({{"Service", "sns.amazonaws.com"}})},
             {"Action", "sqs:SendMessage"},
             {"Resource", resource},
             {"Condition", Json::object({{"ArnEquals", Json::object({{"aws:SourceArn", topic_arn}})}})}});
    }

    /// Without this right, SNS confirms each publish and delivers nothing.
    void admit(const std::string& topic_arn, const Name& name, const Queue& queue) {
        const auto text = value_of(queue.attributes, "Policy");
        if (text.find(quote(topic_arn)) != std::string::npos) return;
        if (!is_ours(queue)) {
            throw Error{ErrorCode::invalid_argument,
                        fmt::format("queue {} was not made for a group, and is not subscribed to {}; subscribe it, and "
                                    "let the topic sqs:SendMessage in its policy",
                                    quote(name.name), printable(topic_arn))};
        }
        auto policy = Json::parse(text);
        auto& statements = policy["Statement"];
        if (statements.is_object()) statements = Json::array({statements});
        statements.push_back(grant(topic_arn, name));
        const auto attributes = Json::object({{"Policy", policy.dump()}});
        body_of(call(queue_request("SetQueueAttributes", queue.url, R"("Attributes":)" + attributes.dump())));
    }

    Client& client_;
    const Settings& settings_;
    Deadline deadline_;
    std::stop_token stop_;
};

}  // namespace

Target Topology::resolve(const Address& address, Declare declare, Deadline deadline, const std::stop_token& stop) {
    auto target = Survey{*client_, deadline, stop}.resolve(address, declare);
    const std::scoped_lock lock{mutex_};
    return known_[key_of(address)] = std::move(target);
}

std::optional<Target> Topology::known(const Address& address) {
    const std::scoped_lock lock{mutex_};
    const auto found = known_.find(key_of(address));
    return found == known_.end() ? std::nullopt : std::optional{found->second};
}

driver::Depth Topology::depth(const Address& address, Deadline deadline) {
    return Survey{*client_, deadline, {}}.depth(address);
}

Locator::Locator(Client& client, Topology& topology, Address address, Declare declare)
    : client_(&client),
      topology_(&topology),
      address_(std::move(address)),
      declare_(declare),
      target_(topology.known(address_)) {}

void Locator::forget(const Error& why) {
    if (target_ && target_->assumed) missing_ = why;
    target_.reset();
}

std::optional<Error> Locator::search() {
    if (target_ || missing_) return std::exchange(missing_, {});
    if (!errand_) {
        errand_.emplace(client_->http(), [this](const std::stop_token& stop) {
            return topology_->resolve(address_, declare_, deadline_in(10s), stop);
        });
    }
    if (!errand_->done()) return std::nullopt;
    auto error = errand_->error();
    if (!error) target_ = std::move(errand_->result());
    errand_.reset();
    return error;
}

}  // namespace millrace::aws
