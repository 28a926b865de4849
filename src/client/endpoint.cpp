#include "client/endpoint.hpp"

#include <fmt/core.h>

#include "core/access.hpp"
#include "core/random_name.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

using Kind = driver::Address::Kind;

std::string checked(std::string_view what, const std::string& name) {
    if (name.empty()) refuse(fmt::format("a {} needs a name", what));
    if (printable(name) != name) {
        refuse(fmt::format("{} name {} must be UTF-8 text without control characters", what, quote(name)));
    }
    return name;
}

driver::Address group_address(const HandleOptions& options) {
    const bool is_ephemeral = options.group == ephemeral;
    return {.kind = Kind::group,
            .name = options.destination,
            .group = is_ephemeral ? "ephemeral-" + random_name() : checked("group", options.group),
            .bindings = options.bindings,
            .ephemeral = is_ephemeral,
            .from_newest = options.start_from == StartFrom::newest};
}

}  // namespace

Route::Route(std::shared_ptr<Connection> via, HandleKind handle_kind, HandleOptions given)
    : connection(std::move(via)),
      kind(handle_kind),
      options(std::move(given)),
      events(options.events ? Access::codec(*options.events) : nullptr) {
    if (kind == HandleKind::topic) {
        driver::Address topic{.kind = Kind::topic, .name = checked("topic", options.destination), .bindings = {"#"}};
        routed_target = &connection->destination(topic);
        if (options.bindings.empty()) topic.bindings.clear();
        target = &connection->destination(topic);
        if (options.group.empty()) return;
        source_ = &connection->destination(group_address(options));
    } else {
        if (!options.group.empty() || !options.bindings.empty()) {
            refuse(fmt::format("{} is a queue, and only a topic has a group or bindings", quote(options.destination)));
        }
        // Whoever first uses a dead-letter queue creates it, and it must get their retention all the same.
        const bool is_dead = options.destination.ends_with(".dead");
        source_ = target = &connection->destination({.name = checked("queue", options.destination),
                                                     .dead_letters = is_dead,
                                                     .from_newest = options.start_from == StartFrom::newest});
    }
    // Dead letters outlast an ephemeral group, so all such groups share one queue for them.
    const auto& source = source_->address();
    const auto usual = (source.ephemeral ? source.name + ".ephemeral" : source.queue_name()) + ".dead";
    const auto dead = options.dead_letter.empty() ? usual : checked("dead-letter queue", options.dead_letter);
    if (dead == source.queue_name()) refuse(fmt::format("queue {} cannot take its own dead letters", quote(dead)));
    dead_letters_ = &connection->destination({.name = dead, .dead_letters = true});
}

Destination& Route::source() const {
    if (source_ == nullptr) {
        refuse(fmt::format("reading topic {} needs a group; give the handle a .group, or the app a .name",
                           quote(target->address().name)));
    }
    return *source_;
}

Destination& Route::dead_letters() const {
    source();
    return *dead_letters_;
}

Route Route::of_dead_letters() const {
    Route route{connection,
                kind == HandleKind::job ? kind : HandleKind::queue,
                {.destination = dead_letters().address().name, .events = options.events}};
    route.source_ = route.target = dead_letters_;
    route.implied = true;
    return route;
}

Message Route::blank_message() const { return Access::blank(events, kind == HandleKind::job); }

const std::shared_ptr<const Route>& Endpoint::route() {
    if (const auto* route = current_.load(std::memory_order_acquire)) return *route;
    const std::scoped_lock lock{mutex_};
    if (current_ == nullptr) {
        auto route = std::make_unique<std::shared_ptr<const Route>>(resolver_());
        current_ = routes_.emplace_back(std::move(route)).get();
    }
    return *current_;
}

void Endpoint::reroute(Resolver resolver) {
    const std::scoped_lock lock{mutex_};
    resolver_ = std::move(resolver);
    current_ = nullptr;
}

}  // namespace millrace::detail
