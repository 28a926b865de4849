#include <millrace/handle.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "client/endpoint.hpp"
#include "core/access.hpp"
#include "core/text.hpp"

namespace millrace {
namespace {

std::string_view order_of(const driver::Capabilities& capabilities) {
    switch (capabilities.order) {
        case driver::Order::none: return "no order";
        case driver::Order::one_worker: return "order by key within one worker";
        default: return "order by key across workers";
    }
}

std::string guarantees_of(const driver::Capabilities& capabilities, const detail::Connection& connection) {
    return fmt::format("{} at {}: at least once, {}, {}, {}, bodies up to {}{}", capabilities.destination,
                       connection.redacted_url(), capabilities.durable ? "durable" : "not durable",
                       order_of(capabilities),
                       capabilities.max_delay > Duration{} ? "delays on the broker" : "no delays as it stands",
                       format_bytes(capabilities.max_bytes),
                       capabilities.limits_deliveries ? ", and perhaps a delivery limit of the broker's" : "");
}

/// Both are lists, with commas.
void add_rights(std::string& rights, std::string_view more) {
    for (const auto each : split(more, ',')) {
        const auto right = trim(each);
        if (right.empty() || fmt::format(", {},", rights).find(fmt::format(", {},", right)) != npos) continue;
        rights += fmt::format("{}{}", rights.empty() ? "" : ", ", right);
    }
}

}  // namespace

Queue Handle::dead_letters() const {
    const auto resolve = [parent = endpoint_] {
        return std::make_shared<const detail::Route>(parent->route()->of_dead_letters());
    };
    const auto first = resolve();
    return detail::Access::make<Queue>(
        std::make_shared<detail::Endpoint>(first->options.destination, first->kind, resolve));
}

std::string Handle::check() const {
    const auto& route = *endpoint_->route();
    auto& connection = *route.connection;
    auto& driver = connection.driver();
    const auto& place = route.readable() ? route.source() : *route.target;
    try {
        const auto capabilities =
            driver.prepare(place.address(), driver::Declare::no, deadline_in(connection.timeout()));
        auto guarantees = guarantees_of(capabilities, connection);
        if (route.readable()) {
            auto address = place.address();
            address.looking = true;
            detail::Receiver receiver{driver, address, driver::Declare::no, connection.timeout()};
            receiver.subscribe();
            // A broker that is polled tests the right to read only then. Closing releases what this takes.
            if (capabilities.elastic_window && capabilities.limits_deliveries) {
                guarantees += ", so the right to read was not tried";
            } else if (capabilities.elastic_window) {
                receiver.take(1, {});
            }
        }
        return guarantees;
    } catch (const Error& error) {
        throw error.with_context("cannot use " + place.label());
    }
}

std::vector<Requirement> Handle::topology() const {
    const auto& route = *endpoint_->route();
    std::vector<Requirement> all;
    const auto add = [&](const detail::Destination& place, driver::Use use, std::string Requirement::* role) {
        for (const auto& need : route.connection->driver().needs(place.address(), use)) {
            auto found = std::ranges::find(all, need.object, &Requirement::object);
            auto& requirement = found != all.end() ? *found : all.emplace_back(Requirement{need.object});
            add_rights(requirement.*role, need.to_use);
            add_rights(requirement.to_create, need.to_create);
        }
    };
    add(*route.target, driver::Use::publish, &Requirement::to_publish);
    if (!route.readable()) return all;
    add(route.source(), driver::Use::consume, &Requirement::to_consume);
    // A worker publishes too: its retries, and its dead letters.
    add(route.source(), driver::Use::publish, &Requirement::to_consume);
    add(route.dead_letters(), driver::Use::publish, &Requirement::to_consume);
    return all;
}

void Handle::seek(Timestamp time) const {
    const auto& route = *endpoint_->route();
    const auto& source = route.source();
    try {
        route.connection->driver().seek(source.address(), time, deadline_in(route.connection->timeout()));
    } catch (const Error& error) {
        throw error.with_context("cannot seek " + source.label());
    }
}

}  // namespace millrace
