#include <millrace/broker.hpp>
#include <millrace/handle.hpp>

#include <fmt/core.h>

#include <array>

#include "client/count.hpp"
#include "client/delivery.hpp"
#include "client/draft.hpp"
#include "client/endpoint.hpp"
#include "core/access.hpp"

namespace millrace {
namespace {

using detail::Publisher;

void send_and_wait(detail::Draft&& draft) { draft.address().send_and_wait(draft.take()); }

void send_pipelined(detail::Draft&& draft, PublishCallback&& done) {
    Publisher* publisher = nullptr;
    try {
        publisher = &draft.address();
    } catch (const Error& error) {
        draft.fail(error, std::move(done));
        return;
    }
    publisher->send(draft.take(), Publisher::Room::wait, Publisher::Listener::users, std::move(done));
}

/// Runs `work` on the queue that the handle reads, and says in any error what was being done, and where.
template <class Work>
auto reading(const detail::Route& route, std::string_view doing, Work work) {
    auto& source = route.source();
    try {
        return work(source);
    } catch (const Error& error) {
        throw error.with_context(fmt::format("cannot {} {}", doing, source.label()));
    }
}

template <class Kind>
Kind make_handle(const std::shared_ptr<detail::Connection>& connection, detail::HandleKind kind, std::string name,
                 HandleOptions options) {
    if (!options.url.empty()) throw Error{ErrorCode::invalid_argument, "a handle from connect() has its URL already"};
    if (options.destination.empty()) options.destination = name;
    auto route = std::make_shared<const detail::Route>(connection, kind, options);
    return detail::Access::make<Kind>(
        std::make_shared<detail::Endpoint>(std::move(name), kind, [route = std::move(route)] { return route; }));
}

}  // namespace

Queue Broker::queue(Text name, const HandleOptions& options) const {
    return make_handle<Queue>(connection_, detail::HandleKind::queue, std::move(name), options);
}

Topic Broker::topic(Text name, const HandleOptions& options) const {
    return make_handle<Topic>(connection_, detail::HandleKind::topic, std::move(name), options);
}

const std::string& Handle::name() const noexcept { return endpoint_->name(); }

void Handle::send(detail::Body&& body, const PublishOptions& options) const {
    send_and_wait({*endpoint_->route(), body, options});
}

void Handle::send_async(detail::Body&& body, const PublishOptions& options, PublishCallback done) const {
    send_pipelined({*endpoint_->route(), body, options}, std::move(done));
}

void Handle::send_event(std::string_view event, detail::Body&& payload, const EventOptions& options) const {
    send_and_wait({*endpoint_->route(), event, payload, options});
}

void Handle::send_event_async(std::string_view event, detail::Body&& payload, const EventOptions& options,
                              PublishCallback done) const {
    send_pipelined({*endpoint_->route(), event, payload, options}, std::move(done));
}

void Handle::flush() const {
    const auto& route = *endpoint_->route();
    const std::array targets{route.target, route.routed_target};
    for (auto* target : targets) {
        if (target != nullptr) target->finish_publishing(never);
    }
    if (route.readable()) reading(route, "settle on", [](detail::Destination& source) { source.finish_settling(); });
    for (auto* target : targets) {
        if (target != nullptr) target->throw_unreported();
    }
}

std::vector<Delivery> Handle::receive(std::size_t max, Duration wait) const {
    const auto& route = endpoint_->route();
    return reading(*route, "receive from", [&](const auto&) { return detail::receive(route, max, wait); });
}

std::vector<Message> Handle::peek(std::size_t max, Duration wait, Peek how) const {
    const auto& route = *endpoint_->route();
    return reading(route, "peek at", [&](const auto&) { return detail::peek(route, max, wait, how); });
}

Stats Handle::stats() const {
    const auto& route = *endpoint_->route();
    return reading(route, "count", [&](detail::Destination& source) {
        source.finish_settling();
        return detail::count(route, deadline_in(route.connection->timeout()));
    });
}

Stats detail::count(const Route& route, Deadline deadline) {
    auto& driver = route.connection->driver();
    const auto depth = driver.depth(route.source().address(), deadline);
    Stats stats{.ready = depth.ready, .in_flight = depth.in_flight, .delayed = depth.delayed, .dead = 0};
    // Dead letters have none of their own, and to ask would make a queue for them on ActiveMQ.
    if (route.implied) return stats;
    try {
        stats.dead = driver.depth(route.dead_letters().address(), deadline).ready;
    } catch (const Error& error) {
        if (error.code() != ErrorCode::not_found) throw;
    }
    return stats;
}

void Handle::declare() const {
    const auto& route = *endpoint_->route();
    auto& destination = route.readable() ? route.source() : *route.target;
    try {
        destination.prepare();
        if (destination.address().ephemeral) destination.receiver().subscribe();
    } catch (const Error& error) {
        throw error.with_context("cannot declare " + destination.label());
    }
}

}  // namespace millrace
