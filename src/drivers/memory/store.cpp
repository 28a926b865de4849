#include "drivers/memory/store.hpp"

#include <algorithm>

#include "core/binding.hpp"

namespace millrace::memory {
namespace {

using Kind = driver::Address::Kind;

constexpr std::size_t chunk_bytes = std::size_t{32} * 1024;

}  // namespace

Store::~Store() {
    {
        const std::scoped_lock lock{mutex_};
        closing_ = true;
    }
    timer_changed_.notify_one();
    if (timer_.joinable()) timer_.join();
}

bool Store::exists(const driver::Address& address) const {
    return address.kind == Kind::topic ? topics_.contains(address.name) : queues_.contains(address.queue_name());
}

void Store::create(const driver::Address& address) {
    if (address.kind == Kind::queue) {
        queues_.try_emplace(address.name);
        return;
    }
    auto& groups = topics_[address.name];
    if (address.kind == Kind::group) groups[address.group] = {&queues_[address.queue_name()], address.bindings};
}

void Store::remove_group(const driver::Address& address) {
    topics_[address.name].erase(address.group);
    if (const auto* queue = find(address); queue != nullptr && !queue->has_readers())
        queues_.erase(address.queue_name());
}

Queue* Store::find(const driver::Address& address) {
    const auto found = address.kind == Kind::queue ? queues_.find(address.name) : queues_.find(address.queue_name());
    return found == queues_.end() ? nullptr : &found->second;
}

bool Store::publish(const driver::Address& address, const driver::Outgoing& message) {
    if (address.kind != Kind::topic) {
        auto* queue = find(address);
        if (queue != nullptr) enqueue(*queue, keep(message), message.delay);
        return queue != nullptr;
    }
    const auto topic = topics_.find(address.name);
    if (topic == topics_.end()) return false;
    const auto entry = keep(message);
    for (auto& [name, group] : topic->second) {
        if (binds(group.bindings, message.record.routing_key)) enqueue(*group.queue, entry, message.delay);
    }
    return true;
}

Entry Store::keep(const driver::Outgoing& message) {
    const auto size = Arena::size_of(message.record);
    std::shared_ptr<Arena> arena;
    // A message that will stay long would keep all its neighbours' bytes.
    if (message.delay > Duration{} || size > chunk_bytes / 4) {
        arena = std::make_shared<Arena>(size);
    } else {
        if (size > chunk_left_) chunk_ = std::make_shared<Arena>(chunk_left_ = chunk_bytes);
        chunk_left_ -= size;
        arena = chunk_;
    }
    return {.record = arena->keep(message.record), .bytes = std::move(arena), .published = clock_->wall()};
}

void Store::enqueue(Queue& queue, Entry entry, Duration delay) {
    if (delay == Duration{}) {
        queue.add(std::move(entry));
        queue.deliver();
        return;
    }
    const auto due = after(clock_->now(), delay);
    queue.add_later(std::move(entry), due);
    if (!timed_ || due >= next_due_) return;
    next_due_ = due;
    if (!timer_.joinable()) timer_ = std::thread{&Store::keep_time, this};
    timer_changed_.notify_one();
}

Instant Store::tick() {
    const std::scoped_lock lock{mutex_};
    return wake();
}

Instant Store::wake() {
    const auto now = clock_->now();
    auto next = never;
    for (auto& [name, queue] : queues_) {
        next = std::min(next, queue.wake(now));
        queue.deliver();
    }
    return next;
}

void Store::keep_time() {
    std::unique_lock lock{mutex_};
    while (!closing_) {
        const auto next = next_due_ = wake();
        timer_changed_.wait_until(lock, next);
    }
}

}  // namespace millrace::memory
