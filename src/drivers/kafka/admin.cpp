#include "drivers/kafka/admin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/text.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::size_t default_size_limit = 1'048'588;

/// What a dead letter may have gained, and more.
constexpr std::size_t dead_letter_room = std::size_t{64} * 1024;

constexpr auto between_attempts = 10ms;

bool is_over(const Patience& patience) {
    return patience.stop.stop_requested() || steady_clock::now() >= patience.deadline;
}

Error missing(const std::string& topic) {
    return {ErrorCode::not_found, fmt::format("topic {} does not exist", quote(topic))};
}

}  // namespace

Event await(rd_kafka_queue_t* queue, const Patience& patience) {
    Event answer;
    while (!answer && !is_over(patience)) answer.reset(rd_kafka_queue_poll(queue, 50));
    return answer;
}

Event request(rd_kafka_t* instance, const Patience& patience,
              const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send) {
    const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
        rd_kafka_AdminOptions_new(instance, RD_KAFKA_ADMIN_OP_ANY)};
    std::array<char, 128> unused{};
    rd_kafka_AdminOptions_set_request_timeout(options.get(), 10'000, unused.data(), unused.size());
    rd_kafka_AdminOptions_set_operation_timeout(options.get(), 8'000, unused.data(), unused.size());
    const EventQueue queue{rd_kafka_queue_new(instance)};
    send(options.get(), queue.get());
    return await(queue.get(), patience);
}

std::shared_ptr<Client> Admin::client(Isolation isolation) {
    const std::scoped_lock lock{mutex_};
    auto& client = clients_[isolation];
    if (client) return client;
    const auto* level = isolation == Isolation::committed ? "read_committed" : "read_uncommitted";
    return client = std::make_shared<Client>(settings_, Role::admin,
                                             settings_.conf(Role::admin, {{"isolation.level", level}}));
}

void Admin::check_first_contact(const std::shared_ptr<Client>& client) {
    const auto trouble = client->trouble();
    const std::scoped_lock lock{mutex_};
    if (reached_ || (!trouble.refused && !trouble.down)) return;
    // The next call makes a pass of its own over the hosts.
    std::erase_if(clients_, [&](const auto& each) { return each.second == client; });
    throw Error{trouble.refused ? *trouble.refused : *trouble.down};
}

std::optional<Error> Admin::persist(const Patience& patience, const Attempt& attempt, Isolation isolation) {
    const auto used = client(isolation);
    // librdkafka's calls cannot be interrupted, so they start short, and grow to suit a slow broker.
    for (Duration slice = 50ms;; slice = std::min<Duration>(slice * 3 / 2, 3s)) {
        const auto started = steady_clock::now();
        const auto timeout =
            std::chrono::ceil<milliseconds>(std::clamp<Duration>(patience.deadline - started, 1ms, slice));
        const auto code = attempt(used->get(), static_cast<int>(timeout.count()));
        const auto error = error_from(code);
        if (code == ok || !error.retryable()) {
            used->recovered();
            const std::scoped_lock lock{mutex_};
            reached_ = true;
            return code == ok ? std::nullopt : std::optional{error};
        }
        check_first_contact(used);
        if (is_over(patience)) {
            throw outage(used->trouble())
                .value_or(
                    Error{ErrorCode::timeout, fmt::format("the broker did not answer in time ({})", error.what())});
        }
        std::this_thread::sleep_until(started +
                                      std::min<Duration>(std::max<Duration>(between_attempts, slice / 8), timeout));
    }
}

std::optional<Admin::Layout> Admin::describe(const std::string& topic, const Patience& patience) {
    Layout layout;
    const auto failure = persist(patience, [&](rd_kafka_t* instance, int timeout_ms) {
        const TopicHandle handle{rd_kafka_topic_new(instance, topic.c_str(), nullptr)};
        if (!handle) return rd_kafka_last_error();
        const rd_kafka_metadata_t* answer = nullptr;
        if (const auto code = rd_kafka_metadata(instance, 0, handle.get(), &answer, timeout_ms); code != ok)
            return code;
        const Metadata metadata{answer};
        if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR__PARTIAL;
        const auto& found = *metadata->topics;
        if (found.err != ok) return found.err;
        for (const auto& partition : std::span{found.partitions, static_cast<std::size_t>(found.partition_cnt)}) {
            layout.all.push_back(partition.id);
            if (partition.leader < 0) layout.leaderless.push_back(partition.id);
        }
        return layout.all.empty() ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : ok;
    });
    if (!failure) return layout;
    if (failure->code() == ErrorCode::not_found) return std::nullopt;
    throw failure->with_context("topic " + quote(topic));
}

Partitions Admin::ensure(const Shape& shape, driver::Declare declare, const Patience& patience) {
    auto layout = describe(shape.name, patience);
    if (layout) return layout->all;
    if (declare == driver::Declare::no) throw missing(shape.name);
    create(shape, patience);
    // The brokers hear of a new topic a little after its creator does.
    while (!(layout = describe(shape.name, patience))) {
        if (is_over(patience))
            throw Error{ErrorCode::timeout, fmt::format("new topic {} did not appear in time", quote(shape.name))};
        std::this_thread::sleep_for(between_attempts);
    }
    return layout->all;
}

Partitions Admin::ensure(const driver::Address& address, driver::Declare declare, const Patience& patience) {
    return ensure(Shape{address.name, settings_.partitions, address.dead_letters, address.dead_letters}, declare,
                  patience);
}

// With as many partitions, the range assignor gives one member a key's records from both topics.
Partitions Admin::ensure_retry(const driver::Address& address, const Partitions& main, driver::Declare declare,
                               const Patience& patience) {
    return ensure(Shape{target_of(address), static_cast<int>(main.size()), true}, declare, patience);
}

Partitions Admin::sources(const driver::Address& address, driver::Declare declare, const Patience& patience) {
    auto all = ensure(address, declare, patience);
    if (Topics{address}.retry.empty()) return all;
    try {
        for (const auto partition : ensure_retry(address, all, declare, patience))
            all.push_back(Topics::flip(partition));
    } catch (const Error& error) {
        if (error.retryable()) throw;
    }
    return all;
}

std::size_t Admin::ensure_target(const driver::Address& address, driver::Declare declare, const Patience& patience) {
    const auto main = ensure(address, declare, patience);
    if (address.kind == driver::Address::Kind::group) ensure_retry(address, main, declare, patience);
    return size_limit(address, target_of(address), patience);
}

Partitions Admin::with_leaders(const Topics& topics, Partitions partitions, const Patience& patience) {
    const auto leaderless = [&](const std::string& topic) {
        const auto layout = describe(topic, patience);
        if (!layout) throw missing(topic);
        return layout->leaderless;
    };
    for (const auto partition : leaderless(topics.main)) std::erase(partitions, partition);
    if (std::ranges::none_of(partitions, Topics::is_retry)) return partitions;
    for (const auto partition : leaderless(topics.retry)) std::erase(partitions, Topics::flip(partition));
    return partitions;
}

void Admin::create(const Shape& shape, const Patience& patience) {
    std::array<char, 256> why{};
    const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic{
        rd_kafka_NewTopic_new(shape.name.c_str(), shape.partitions, settings_.replicas, why.data(), why.size())};
    if (!topic) throw Error{ErrorCode::invalid_argument, settings_.safe(why.data())};
    if (shape.for_copies) {
        // A source's limit applies after compression, so it may hold records far above it.
        const auto sendable = static_cast<std::size_t>(settings_.number(Role::producer, "message.max.bytes"));
        const std::scoped_lock lock{mutex_};
        const auto largest = std::max({largest_source_, default_size_limit, sendable});
        const auto limit = std::min<std::size_t>(largest + dead_letter_room, INT32_MAX);
        rd_kafka_NewTopic_set_config(topic.get(), "max.message.bytes", std::to_string(limit).c_str());
        rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "delete");
    }
    if (shape.for_ever) {
        rd_kafka_NewTopic_set_config(topic.get(), "retention.ms", "-1");
        rd_kafka_NewTopic_set_config(topic.get(), "retention.bytes", "-1");
    }

    std::string reason;
    auto code = ok;
    const auto failure = persist(patience, [&](rd_kafka_t* instance, int) {
        const auto answer = request(instance, patience, [&](auto* options, auto* queue) {
            auto* one = topic.get();
            rd_kafka_CreateTopics(instance, &one, 1, options, queue);
        });
        if (code_of(answer) != ok) return code_of(answer);
        std::size_t count = 0;
        const auto* const* results =
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
        if (count != 1) return RD_KAFKA_RESP_ERR__PARTIAL;
        const char* words = rd_kafka_topic_result_error_string(*results);
        reason = words == nullptr ? "" : settings_.safe(words);
        code = rd_kafka_topic_result_error(*results);
        return code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ? ok : code;
    });
    if (!failure) return;
    throw(reason.empty() ? *failure : error_from(code, reason))
        .with_context("cannot create topic " + quote(shape.name));
}

std::size_t Admin::size_limit(const driver::Address& address, const std::string& topic, const Patience& patience) {
    const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
    // Many who may use a topic may not read its settings. The broker still keeps its limit for them.
    auto limit = default_size_limit;
    persist(patience, [&](rd_kafka_t* instance, int) {
        const auto answer = request(instance, patience, [&](auto* options, auto* queue) {
            auto* one = resource.get();
            rd_kafka_DescribeConfigs(instance, &one, 1, options, queue);
        });
        if (code_of(answer) != ok) return code_of(answer);
        std::size_t count = 0;
        const auto* const* results =
            rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
        if (count != 1) return ok;
        const auto* const* configs = rd_kafka_ConfigResource_configs(*results, &count);
        for (const auto* config : std::span{configs, count}) {
            const char* value = rd_kafka_ConfigEntry_value(config);
            if (value == nullptr || rd_kafka_ConfigEntry_name(config) != std::string_view{"max.message.bytes"})
                continue;
            limit = parse_number<std::size_t>(value).value_or(limit);
        }
        return ok;
    });
    const std::scoped_lock lock{mutex_};
    if (!address.dead_letters && topic == address.name) largest_source_ = std::max(largest_source_, limit);
    return size_limits_[topic] = limit;
}

std::optional<std::size_t> Admin::known_size_limit(const std::string& topic) {
    const std::scoped_lock lock{mutex_};
    const auto found = size_limits_.find(topic);
    return found == size_limits_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace millrace::kafka
