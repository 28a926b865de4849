// The part of Admin that is about places in a log.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "drivers/kafka/admin.hpp"

namespace millrace::kafka {
namespace {

/// The outcome of a request about one group's offsets, and its list of them.
std::pair<Code, const rd_kafka_topic_partition_list_t*> group_result(const Event& answer, auto results_in) {
    if (code_of(answer) != ok) return {code_of(answer), nullptr};
    std::size_t count = 0;
    const auto* const* results = results_in(answer.get(), &count);
    if (count != 1) return {RD_KAFKA_RESP_ERR__PARTIAL, nullptr};
    const auto* list = rd_kafka_group_result_partitions(*results);
    return {outcome(rd_kafka_error_code(rd_kafka_group_result_error(*results)), list), list};
}

}  // namespace

Places places_in(const Topics& topics, const rd_kafka_topic_partition_list_t* list) {
    Places places;
    for (const auto& entry : entries(list)) {
        if (entry.offset < 0 || entry.err != ok) continue;
        const std::string_view note{static_cast<const char*>(entry.metadata),
                                    entry.metadata == nullptr ? 0 : entry.metadata_size};
        places.emplace(topics.partition_of(entry), Place::read(entry.offset, note));
    }
    return places;
}

Offsets Admin::offsets(const Topics& topics, const Partitions& partitions, Edge edge, const Patience& patience) {
    // Kafka takes each edge as a special time. Unlike the call for watermarks, this one keeps its timeout.
    return offsets_at(topics, partitions, edge == Edge::oldest ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END,
                      patience, edge == Edge::high_watermark ? Isolation::uncommitted : Isolation::committed);
}

Offsets Admin::offsets_at(const Topics& topics, const Partitions& partitions, std::int64_t time,
                          const Patience& patience, Isolation isolation) {
    Offsets offsets;
    if (partitions.empty()) return offsets;
    const auto attempt = [&](rd_kafka_t* instance, int timeout_ms) {
        const auto list = topics.list(partitions);
        for (auto& entry : entries(list.get())) entry.offset = time;
        const auto code = outcome(rd_kafka_offsets_for_times(instance, list.get(), timeout_ms), list.get());
        if (code != ok) return code;
        offsets.clear();
        for (const auto& entry : entries(list.get())) {
            // librdkafka leaves out a partition whose leader it cannot find, so a time would pass for its offset.
            if (entry.offset < 0 ? time < 0 : time > 0 && entry.offset == time)
                return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
            if (entry.offset >= 0) offsets[topics.partition_of(entry)] = entry.offset;
        }
        return ok;
    };
    if (const auto failure = persist(patience, attempt, isolation))
        throw failure->with_context("the offsets of topic " + quote(topics.main));
    return offsets;
}

Places Admin::places(const std::string& group, const Topics& topics, const Partitions& partitions,
                     const Patience& patience) {
    const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy> question{
        rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), topics.list(partitions).get())};
    Places places;
    const auto failure = persist(patience, [&](rd_kafka_t* instance, int) {
        const auto answer = request(instance, patience, [&](auto* options, auto* queue) {
            auto* one = question.get();
            rd_kafka_ListConsumerGroupOffsets(instance, &one, 1, options, queue);
        });
        const auto [code, list] = group_result(answer, rd_kafka_ListConsumerGroupOffsets_result_groups);
        places = places_in(topics, list);
        return code;
    });
    if (failure) throw failure->with_context("the offsets of group " + quote(group));
    return places;
}

void Admin::erase_finished(const driver::Address& address, const Patience& patience) noexcept try {
    const Topics topics{address};
    const auto list = topics.list({});
    for (const auto& [partition, place] :
         places(group_of(address), topics, ensure(address, driver::Declare::no, patience), patience)) {
        topics.add(list, partition).offset = place.offset;
    }
    if (list->cnt == 0) return;
    const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> order{rd_kafka_DeleteRecords_new(list.get())};
    const auto instance = client(Isolation::committed);
    request(instance->get(), patience, [&](auto* options, auto* queue) {
        auto* one = order.get();
        rd_kafka_DeleteRecords(instance->get(), &one, 1, options, queue);
    });
} catch (...) {  // NOLINT(bugprone-empty-catch)
    // The commits hide those records meanwhile, and the next sweep tries again.
}

void Admin::seek(const driver::Address& address, Timestamp time, const Patience& patience) {
    const Topics topics{address};
    const auto& group = group_of(address);
    const auto partitions = ensure(address, driver::Declare::no, patience);
    // The ends come first, so that a record which arrives in between is not skipped.
    const auto ends = offsets(topics, partitions, Edge::end, patience);
    auto found = offsets_at(topics, partitions, std::max<std::int64_t>(time.time_since_epoch().count(), 0), patience,
                            Isolation::committed);
    found.insert(ends.begin(), ends.end());
    const auto list = topics.list({});
    for (const auto& [partition, offset] : found) topics.add(list, partition).offset = offset;

    const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy> order{
        rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get())};
    bool has_members = false;
    const auto failure = persist(patience, [&](rd_kafka_t* instance, int) {
        const auto answer = request(instance, patience, [&](auto* options, auto* queue) {
            auto* one = order.get();
            rd_kafka_AlterConsumerGroupOffsets(instance, &one, 1, options, queue);
        });
        const auto code = group_result(answer, rd_kafka_AlterConsumerGroupOffsets_result_groups).first;
        // The broker takes a commit from outside a group only while the group is empty.
        has_members = code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID || code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS;
        return has_members ? ok : code;
    });
    if (failure) throw failure->with_context("the offsets of group " + quote(group));
    if (!has_members) return;
    throw Error{ErrorCode::invalid_argument,
                fmt::format("group {} has members; stop its workers first (one that was killed stays a member for "
                            "its session.timeout.ms)",
                            quote(group))};
}

}  // namespace millrace::kafka
