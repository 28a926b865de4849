#include "drivers/kafka/intake.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "drivers/kafka/record.hpp"

namespace millrace::kafka {
namespace {

// A message keeps its whole run in memory.
constexpr std::size_t run_records = 256;
constexpr std::size_t run_bytes = std::size_t{96} * 1024;

/// A guess at what a record needs besides its body and key.
constexpr std::size_t record_extras = 96;

/// Before 2.2, a fetcher that has found its queue full sleeps for up to a second, and has no setting against that.
/// Setting the login again, unchanged, is the one call that wakes every fetcher without blocking or using the network.
void wake_fetchers(rd_kafka_t* instance) {
    if (library_is_at_least(2, 2)) return;
    const auto setting = [conf = rd_kafka_conf(instance)](const char* name) {
        std::size_t size = 0;
        rd_kafka_conf_get(conf, name, nullptr, &size);
        std::string value(size, '\0');
        if (size > 0) rd_kafka_conf_get(conf, name, value.data(), &size);
        return value;
    };
    Fault{rd_kafka_sasl_set_credentials(instance, setting("sasl.username").c_str(), setting("sasl.password").c_str())}
        .reset();
}

}  // namespace

Intake::Intake(const Settings& settings, const Client& client, const Topics& topics, Holdings& holdings, Bell& bell)
    : settings_(settings),
      client_(client),
      topics_(topics),
      holdings_(holdings),
      queue_(rd_kafka_queue_new(client.get())),
      full_count_(settings.number(Role::consumer, "queued.min.messages")),
      full_bytes_(settings.number(Role::consumer, "queued.max.messages.kbytes") * 1000) {
    bell.watch(queue_.get());
}

// In 2.0, what is left in a stopped partition's queue keeps the partition alive. If its topic has been deleted, nothing
// else empties that queue, and destroying the instance would wait for ever.
Intake::~Intake() {
    for (const auto& [partition, own] : sources_) {
        if (own) rd_kafka_queue_forward(own.get(), queue_.get());
    }
}

void Intake::attach(std::int32_t partition) {
    auto& own = sources_[partition];
    own.reset(
        rd_kafka_queue_get_partition(client_.get(), topics_.topic_of(partition).c_str(), Topics::index_of(partition)));
    if (!own)
        throw Error{ErrorCode::unavailable, fmt::format("partition {} is not known yet", Topics::index_of(partition))};
    rd_kafka_queue_forward(own.get(), queue_.get());
}

void Intake::pull() {
    expected_ = rd_kafka_queue_length(queue_.get());
    if (expected_ == 0) return;
    taken_ = taken_bytes_ = 0;
    topic_ = nullptr;
    // This takes the queue's lock once, and frees each record as soon as we have copied it.
    const auto each = [](rd_kafka_message_t* message, void* self) {
        auto& intake = *static_cast<Intake*>(self);
        try {
            if (!intake.failure_) intake.take(*message);
        } catch (...) {
            intake.failure_ = std::current_exception();
        }
    };
    const auto served = rd_kafka_consume_callback_queue(queue_.get(), 0, each, this);
    if (failure_) std::rethrow_exception(failure_);
    end_run();
    // Only now: glibc has the fetcher's allocations and our frees fight over one lock if they overlap.
    if (static_cast<std::size_t>(served) >= full_count_ || taken_bytes_ >= full_bytes_) wake_fetchers(client_.get());
}

void Intake::check(const rd_kafka_message_t& message) const {
    const auto error = error_from(message.err, settings_.safe(rd_kafka_message_errstr(&message)));
    // A new session finds out whether the topic is really gone, and where its records now start.
    if (error.code() == ErrorCode::not_found || message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        throw Error{error.code(), fmt::format("the topic has changed under its reader: {}", error.what())};
    }
    // librdkafka would skip a damaged batch, and the next commit would pass it.
    if (!error.retryable()) throw Error{error};
    if (message.err == RD_KAFKA_RESP_ERR__FATAL) throw Error{error};
}

void Intake::take(const rd_kafka_message_t& message) {
    const bool at_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end) {
        check(message);
        return;
    }
    if (message.partition != index_ || message.rkt != topic_) {
        end_run();
        topic_ = message.rkt;
        index_ = message.partition;
        number_ = topics_.partition_of(rd_kafka_topic_name(topic_), index_);
        partition_ = holdings_.find(number_);
        id_prefix_ = fmt::format("{}:{}:", topics_.topic_of(number_), index_);
    }
    if (partition_ == nullptr) return;
    if (at_end) {
        partition_->mark.reach(message.offset);
        return;
    }

    ++taken_;
    taken_bytes_ += message.len;
    // A rebalance can make librdkafka fetch a record twice.
    if (message.offset < partition_->mark.next() || !partition_->mark.admit(message.offset)) return;
    if (!run_) begin_run(message);
    auto& item = run_->items.emplace_back();
    read_record(message, id_prefix_, run_->arena, headers_, item.record);
    item.token = {partition_->epoch, static_cast<std::uint32_t>(number_), static_cast<std::uint64_t>(message.offset)};
    item.timestamp =
        Timestamp{std::chrono::milliseconds{std::max<std::int64_t>(rd_kafka_message_timestamp(&message, nullptr), 0)}};
    item.in_log = !Topics::is_retry(number_);  // Its place there could be mistaken for one in the main topic.
    if (run_->items.size() == run_->items.capacity() || taken_bytes_ >= run_end_) end_run();
}

void Intake::begin_run(const rd_kafka_message_t& first) {
    const auto each = first.len + first.key_len + record_extras;
    const auto left = expected_ >= taken_ ? expected_ - taken_ + 1 : run_records;
    const auto count = std::clamp<std::size_t>(run_bytes / each, 1, std::min(left, run_records));
    run_ = std::make_shared<BatchStorage>(count * each);
    run_->items.reserve(count);
    run_end_ = taken_bytes_ - first.len + run_bytes;
}

void Intake::end_run() {
    if (run_) holdings_.add(batch_of(std::exchange(run_, {})));
}

}  // namespace millrace::kafka
