#include "client/copy.hpp"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "core/access.hpp"
#include "core/arena.hpp"
#include "core/reason.hpp"

namespace millrace::detail {
namespace {

/// `changes` replace the headers of the same names, and an empty one only removes.
driver::Batch copy_with(const Message& original, std::initializer_list<driver::Header> changes) {
    auto item = Access::incoming(original);
    std::vector<driver::Header> headers;
    for (const auto& header : item.record.headers) {
        if (std::ranges::find(changes, header.name, &driver::Header::name) == changes.end()) headers.push_back(header);
    }
    for (const auto& change : changes) {
        if (!change.value.empty()) headers.push_back(change);
    }
    item.record.headers = headers;
    item.record.routing_key = {};

    auto storage = std::make_shared<BatchStorage>(Arena::size_of(item.record));
    item.record = storage->arena.keep(item.record);
    storage->items.push_back(item);
    return batch_of(std::move(storage));
}

}  // namespace

driver::Batch retry_copy(const Message& original, const marks::Progress& progress) {
    return copy_with(original, {{marks::attempt, std::to_string(progress.attempt)},
                                {marks::due, progress.due ? marks::write_time(*progress.due) : ""},
                                {marks::done, progress.done},
                                {marks::routing_key, original.routing_key()}});
}

driver::Batch dead_copy(const Message& original, const DeadLetter& why, std::string_view succeeded) {
    return copy_with(original, {{marks::attempt},
                                {marks::due},
                                {marks::done},
                                {marks::routing_key, original.routing_key()},
                                {marks::reason, marks::write_reason(why.reason)},
                                {marks::handler, why.handler},
                                {marks::attempts, std::to_string(why.attempts)},
                                {marks::failed_at, marks::write_time(why.time)},
                                {marks::origin, why.origin},
                                {marks::succeeded, succeeded}});
}

driver::Batch swept_copy(const Message& original, std::string_view mark) {
    return copy_with(original, {{marks::routing_key, original.routing_key()}, {marks::sweep, mark}});
}

driver::Batch replay_copy(const Message& letter, std::string_view mark) {
    return copy_with(letter, {{marks::attempt},
                              {marks::due},
                              {marks::done, letter.header(marks::succeeded).value_or("")},
                              {marks::reason},
                              {marks::handler},
                              {marks::attempts},
                              {marks::failed_at},
                              {marks::origin},
                              {marks::succeeded},
                              {marks::sweep, mark}});
}

int next_attempt(const Message& message) {
    return std::min(message.attempt(), std::numeric_limits<int>::max() - 1) + 1;
}

}  // namespace millrace::detail
