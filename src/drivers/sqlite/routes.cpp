#include "drivers/sqlite/routes.hpp"

#include "core/binding.hpp"
#include "drivers/sqlite/messages.hpp"

namespace millrace::sqlite {
namespace {

using driver::Address;
using driver::Declare;

std::vector<Group> destinations(Store& store, const Address& address, Declare declaring) {
    const bool topic = address.kind == Address::Kind::topic;
    const auto exists = [&] { return topic ? topic_exists(store, address.name) : !!find_queue(store, address); };
    if (declaring == Declare::yes && !exists()) declare(store, address);
    if (topic && exists()) return groups_of(store, address.name);
    if (const auto queue = find_queue(store, address)) return {{.queue = *queue, .bindings = {}}};
    throw not_found(store, address);
}

}  // namespace

Routes::Routes(Store& store, const Address& address, Declare declare)
    : store_(store), replies_(address.kind == Address::Kind::replies) {
    if (!replies_) groups_ = destinations(store, address, declare);
    // What is due goes ahead of what is sent now.
    for (auto& group : groups_) promote(store, group.queue);
}

std::span<Queue* const> Routes::to(std::string_view routing_key) {
    if (routed_by_ == routing_key) return routed_;
    routed_by_ = routing_key;
    routed_.clear();
    if (auto* queue = replies_ ? reply_queue(routing_key) : nullptr) routed_.push_back(queue);
    for (auto& group : groups_) {
        if (binds(group.bindings, routing_key)) routed_.push_back(&group.queue);
    }
    return routed_;
}

void Routes::save() {
    for (const auto& group : groups_) sqlite::save(store_, group.queue);
    bool missed = false;
    for (const auto& [name, queue] : callers_) {
        if (queue) sqlite::save(store_, *queue);
        missed = missed || !queue;
    }
    if (missed) drop_abandoned(store_);
}

Queue* Routes::reply_queue(std::string_view name) {
    const auto [entry, added] = callers_.try_emplace(name);
    auto& queue = entry->second;
    if (added) queue = find_queue(store_, {.name = std::string{name}});
    return queue ? &*queue : nullptr;
}

}  // namespace millrace::sqlite
