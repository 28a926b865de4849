#include "drivers/kafka/driver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "drivers/kafka/consumer.hpp"
#include "drivers/kafka/sender.hpp"

namespace millrace::kafka {
namespace {

using driver::Address;
using driver::Declare;

/// What a record needs besides its body, with an id and a content type at their longest.
constexpr std::size_t framing = 1024;

std::optional<Error> fault_in(const std::string& topic) {
    if (can_name_topic(topic)) return std::nullopt;
    return Error{ErrorCode::invalid_argument, fmt::format("{} cannot name a Kafka topic, which takes up to {} "
                                                          "ASCII letters, digits, dots, underscores and hyphens",
                                                          quote(topic), longest_name)};
}

std::optional<Error> fault_in(const Address& address) {
    if (address.kind == Address::Kind::replies)
        return Error{ErrorCode::unsupported, "Kafka has no private queues for replies"};
    if (address.group.size() > longest_name || address.group.find('\0') != std::string::npos) {
        return Error{ErrorCode::invalid_argument,
                     fmt::format("a group's name must be text of at most {} bytes", longest_name)};
    }
    return fault_in(address.name);
}

void check(const Address& address) {
    if (const auto fault = fault_in(address)) throw Error{*fault};
}

/// For an address that nothing can be sent to.
class Refuser final : public driver::Producer {
public:
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing)
    Refuser(const Error& why, driver::Outbox& outbox) : why_(why), outbox_(outbox) {}

    void send(std::span<const driver::Outgoing> messages, Deadline /*deadline*/) override {
        const std::scoped_lock lock{mutex_};
        for (const auto& message : messages) {
            const driver::Receipt receipt{message.ticket, &why_};
            outbox_.confirmed({&receipt, 1});
        }
    }

    void close(Deadline /*deadline*/) override {}

private:
    const Error why_;
    driver::Outbox& outbox_;
    std::mutex mutex_;
};

/// For an address that cannot be read.
class Absent final : public driver::Consumer {
public:
    Absent(const Error& why, driver::Inbox& inbox) { inbox.link(&why); }

    void window(driver::Window /*window*/) override {}
    void settle(std::span<const driver::Settlement> /*settlements*/) override {}
    void probe(std::uint64_t /*ticket*/) override {}
    bool close(Deadline /*deadline*/) override { return true; }
};

class Driver final : public driver::Driver {
public:
    explicit Driver(const Url& url) : settings_(url), admin_(settings_) {}

    driver::Capabilities prepare(const Address& address, Declare declare, Deadline deadline) override {
        check(address);
        const Topics topics{address};
        auto destination = "topic " + quote(address.name);
        admin_.ensure(address, declare, {deadline});
        auto limit = admin_.size_limit(address, topics.main, {deadline});
        if (!topics.retry.empty() &&
            std::ranges::any_of(admin_.sources(address, declare, {deadline}), Topics::is_retry)) {
            destination += " and " + quote(topics.retry);
            limit = admin_.size_limit(address, topics.retry, {deadline});
        }
        limit = std::min<std::size_t>(limit, settings_.number(Role::producer, "message.max.bytes"));
        if (address.kind != Address::Kind::topic) destination += " as group " + quote(group_of(address));
        return {.destination = std::move(destination),
                .durable = true,
                .assigns_ids = true,
                .elastic_window = true,
                .is_log = true,
                .reaches_one_group = address.kind != Address::Kind::group || !topics.retry.empty(),
                .max_bytes = limit - std::min(framing, limit / 2),
                .max_window = 8192,
                .publish_window = 16384,
                .order = driver::Order::native};
    }

    std::unique_ptr<driver::Consumer> consume(const Address& address, Declare declare, driver::Inbox& inbox) override {
        if (const auto fault = fault_in(address)) return std::make_unique<Absent>(*fault, inbox);
        return make_consumer(settings_, admin_, consumers_, address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const Address& address, Declare declare,
                                              driver::Outbox& outbox) override {
        auto fault = fault_in(address);
        if (!fault) fault = fault_in(target_of(address));
        if (address.ephemeral)
            fault = Error{ErrorCode::unsupported,
                          "an ephemeral group has no retry topic, so nothing can be sent to it alone"};
        if (fault) return std::make_unique<Refuser>(*fault, outbox);
        std::call_once(sending_, [this] { sender_.emplace(settings_, admin_); });
        return sender_->produce(address, declare, outbox);
    }

    driver::Depth depth(const Address& address, Deadline deadline) override {
        check(address);
        const auto partitions = admin_.sources(address, Declare::no, {deadline});
        if (address.kind == Address::Kind::topic || address.ephemeral) return {};
        const Topics topics{address};
        const auto places = admin_.places(group_of(address), topics, partitions, {deadline});
        const bool from_end = address.from_newest && (places.empty() || Topics::is_retry(places.rbegin()->first));
        const auto oldest = admin_.offsets(topics, partitions, Admin::Edge::oldest, {deadline});
        std::uint64_t lag = 0;
        for (const auto& [partition, end] : admin_.offsets(topics, partitions, Admin::Edge::end, {deadline})) {
            const auto found = places.find(partition);
            const auto place =
                found != places.end() ? found->second : Place{from_end && !Topics::is_retry(partition) ? end : 0};
            lag += place.lag({oldest.at(partition), end});
        }
        return {.ready = lag, .delayed = 0};
    }

    std::vector<driver::Need> needs(const Address& address, driver::Use use) override {
        if (use == driver::Use::publish) return {{"topic " + quote(target_of(address)), "Write", "Create"}};
        const Topics topics{address};
        std::vector<driver::Need> all{{"topic " + quote(topics.main), "Read", "Create"}};
        if (!topics.retry.empty()) all.push_back({"topic " + quote(topics.retry), "Read", "Create"});
        if (!address.ephemeral)
            all.push_back({"group " + quote(group_of(address)), address.looking ? "Describe" : "Read"});
        return all;
    }

    void seek(const Address& address, Timestamp time, Deadline deadline) override {
        check(address);
        if (address.kind == Address::Kind::topic || address.ephemeral)
            throw Error{ErrorCode::invalid_argument, "only a queue or a named group has a place to move"};
        admin_.seek(address, time, {deadline});
    }

private:
    const Settings settings_;
    Admin admin_;
    std::once_flag sending_;
    std::optional<Sender> sender_;
    Background consumers_;
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver(const Url& url) { return std::make_unique<Driver>(url); }

}  // namespace millrace::kafka
