#include "drivers/kafka/holdings.hpp"

#include <algorithm>
#include <limits>

#include "core/arena.hpp"

namespace millrace::kafka {
namespace {

using driver::Batch;
using driver::Incoming;

/// Runs have 256 records or about 96 KiB at most, so this many keep the handlers busy while the next fetch is copied.
constexpr std::size_t low_runs = 8;

/// A run with only one record in this many still open is not worth its memory.
constexpr std::size_t sparse = 8;

std::int64_t offset_of(const driver::Token& token) { return static_cast<std::int64_t>(token.sequence); }
std::int32_t partition_of(const driver::Token& token) { return static_cast<std::int32_t>(token.lane); }

/// The first item at `offset` or later.
const Incoming& item_at(std::span<const Incoming> items, std::uint64_t offset) {
    const auto guess = offset - items.front().token.sequence;
    if (guess < items.size() && items[guess].token.sequence == offset) return items[guess];
    return *std::ranges::lower_bound(items, offset, {}, [](const Incoming& item) { return item.token.sequence; });
}

Batch open_part(const Batch& batch, const Watermark& mark) {
    std::vector<Incoming> items;
    std::size_t bytes = 0;
    for (const auto& item : batch.items) {
        if (!mark.is_open(offset_of(item.token))) continue;
        items.push_back(item);
        bytes += Arena::size_of(item.record);
    }
    auto storage = std::make_shared<BatchStorage>(bytes);
    for (auto& item : items) item.record = storage->arena.keep(item.record);
    storage->items = std::move(items);
    return batch_of(std::move(storage));
}

}  // namespace

Holdings::Partition& Holdings::assign(std::int32_t partition, const Place& place) {
    revoke(partition);
    return partitions_.emplace(partition, Partition{++epochs_, Watermark{place}}).first->second;
}

void Holdings::revoke(std::int32_t partition) {
    const auto node = partitions_.extract(partition);
    if (!node) return;
    const auto& gone = node.mapped();
    out_ -= gone.out;
    bytes_out_ -= gone.bytes_out;
    std::erase_if(waiting_, [&](const Batch& batch) { return batch.items.front().token.epoch == gone.epoch; });
    std::erase_if(released_, [&](const auto& entry) { return entry.first.epoch == gone.epoch; });
    if (gone.out == 0) return;
    const auto lane = static_cast<std::uint32_t>(partition);
    inbox_.lost({gone.epoch, lane, 0}, {gone.epoch, lane, std::numeric_limits<std::uint64_t>::max()});
}

void Holdings::revoke_all() {
    while (!partitions_.empty()) revoke(partitions_.begin()->first);
}

Holdings::Partition* Holdings::find(std::int32_t partition) {
    const auto found = partitions_.find(partition);
    return found == partitions_.end() ? nullptr : &found->second;
}

void Holdings::add(Batch batch) {
    const auto last = batch.items.back().token;
    partitions_.at(partition_of(last)).runs.emplace(last.sequence, Run{batch, batch.items.size()});
    waiting_.push_back(std::move(batch));
}

void Holdings::settle(std::span<const driver::Settlement> settlements) {
    while (!settlements.empty()) settlements = settlements.subspan(settle_run(settlements));
}

std::size_t Holdings::settle_run(std::span<const driver::Settlement> settlements) {
    const auto first = settlements.front().token;
    auto* partition = find(partition_of(first));
    if (partition == nullptr || partition->epoch != first.epoch || !partition->mark.is_open(offset_of(first))) return 1;
    const auto found = partition->runs.lower_bound(first.sequence);
    auto& run = found->second;
    const auto items = run.batch.items;

    std::size_t count = 0, bytes = 0;
    for (const auto& [token, verb] : settlements) {
        if (token < items.front().token || token > items.back().token || !partition->mark.is_open(offset_of(token)))
            break;
        const auto& item = item_at(items, token.sequence);
        ++count;
        bytes += item.record.body.size();
        if (verb == driver::Settlement::Verb::release) {
            released_.emplace(token, Batch{{&item, 1}, run.batch.storage});
            continue;
        }
        --run.open;
        if (verb == driver::Settlement::Verb::keep) {
            partition->mark.keep(offset_of(token));
        } else {
            partition->mark.finish(offset_of(token));
        }
    }
    partition->out -= count;
    partition->bytes_out -= bytes;
    out_ -= count;
    bytes_out_ -= bytes;

    if (run.open == 0) {
        partition->runs.erase(found);
    } else if (run.open * sparse <= items.size()) {
        run.batch = open_part(run.batch, partition->mark);
    }
    return std::max<std::size_t>(count, 1);
}

void Holdings::deliver(driver::Window window) {
    while (!released_.empty()) {
        if (!deliver_from(released_.begin()->second, window)) return;
        released_.erase(released_.begin());
    }
    while (!waiting_.empty() && deliver_from(waiting_.front(), window)) waiting_.pop_front();
}

bool Holdings::deliver_from(Batch& batch, driver::Window window) {
    std::size_t count = 0, bytes = 0;
    for (const auto& item : batch.items) {
        const auto size = item.record.body.size();
        if (out_ + count >= window.messages || (out_ + count > 0 && bytes_out_ + bytes + size > window.bytes)) break;
        ++count;
        bytes += size;
    }
    if (count == 0) return false;
    auto& partition = partitions_.at(partition_of(batch.items.front().token));
    partition.out += count;
    partition.bytes_out += bytes;
    out_ += count;
    bytes_out_ += bytes;
    inbox_.deliver({batch.items.first(count), batch.storage});
    batch.items = batch.items.subspan(count);
    return batch.items.empty();
}

bool Holdings::has_room(driver::Window window) const { return out_ < window.messages; }

bool Holdings::is_low() const {
    if (waiting_.size() >= low_runs) return false;
    // One record may be far larger than a run is meant to be.
    std::size_t bytes = 0;
    for (const auto& batch : waiting_) bytes += batch.items.back().record.body.size();
    return bytes < (std::size_t{1} << 20U);
}

Places Holdings::places() const {
    Places places;
    for (const auto& [number, partition] : partitions_) places.emplace(number, partition.mark.place());
    return places;
}

}  // namespace millrace::kafka
