#include "drivers/memory/store.hpp"

#include <algorithm>

#include "core/binding.hpp"
#include "core/marks.hpp"

namespace millrace::memory {
namespace {

using Kind = driver::Address::Kind;

constexpr std::chrono::milliseconds gathering_time{1};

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
    if (address.kind == Kind::replies) return true;
    return address.kind == Kind::topic ? topics_.contains(address.name) : queues_.contains(address.queue_name());
}

void Store::create(const driver::Address& address) {
    if (address.kind == Kind::replies) return;
    if (address.kind == Kind::queue) {
        queues_.try_emplace(address.name);
        return;
    }
    auto& groups = topics_[address.name];
    if (address.kind == Kind::group) groups[address.group] = {&queues_[address.queue_name()], address.bindings};
}

driver::Address Store::new_reply_queue() {
    return {.name = "millrace.reply." + std::to_string(++reply_queues_), .ephemeral = true};
}

void Store::remove(const driver::Address& address) {
    if (address.kind == Kind::group) topics_[address.name].erase(address.group);
    if (const auto* queue = find(address); queue != nullptr && !queue->has_readers())
        queues_.erase(address.queue_name());
}

Queue* Store::find(const driver::Address& address) {
    const auto found = address.kind == Kind::queue ? queues_.find(address.name) : queues_.find(address.queue_name());
    return found == queues_.end() ? nullptr : &found->second;
}

bool Store::publish(const driver::Address& address, const driver::Outgoing& message) {
    Original original{message.record};
    if (address.kind == Kind::replies) {
        auto* queue = find({.name = std::string{message.record.routing_key}});
        if (queue != nullptr) enqueue(*queue, original, {});
        return true;
    }
    if (address.kind != Kind::topic) {
        auto* queue = find(address);
        if (queue != nullptr && !is_repeat(*queue, message)) enqueue(*queue, original, message.delay);
        return queue != nullptr;
    }
    const auto topic = topics_.find(address.name);
    if (topic == topics_.end()) return false;
    for (auto& [name, group] : topic->second) {
        if (binds(group.bindings, message.record.routing_key)) enqueue(*group.queue, original, message.delay);
    }
    return true;
}

bool Store::is_repeat(Queue& queue, const driver::Outgoing& message) const {
    if (!message.unique_for) return false;
    const auto key = marks::value_of(message.record, driver::headers::unique);
    const auto now = clock_->now();
    if (queue.unique_keys().holds(key, now)) return true;
    queue.unique_keys().hold_until(key, after(now, *message.unique_for));
    return false;
}

void Store::enqueue(Queue& queue, Original& original, Duration delay) {
    if (const auto key = marks::value_of(original.record(), driver::headers::unique); !key.empty())
        queue.unique_keys().hold(key);
    if (delay == Duration{}) {
        queue.add(original, queue.note_arrival(*clock_));
        if (timed_ && queue.begins_gathering()) wake_by(clock_->now() + gathering_time);
        queue.offer();
        return;
    }
    const auto due = after(clock_->now(), delay);
    queue.add_later(original, clock_->wall(), due);
    if (timed_) wake_by(due);
}

void Store::wake_by(Instant due) {
    if (due >= next_due_) return;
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
        if (clock_->now() >= next_due_) next_due_ = wake();
        timer_changed_.wait_until(lock, Instant{next_due_});
    }
}

}  // namespace millrace::memory
