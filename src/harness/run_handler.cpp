#include <millrace/test.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "client/draft.hpp"
#include "core/arena.hpp"
#include "core/text.hpp"
#include "harness/sandbox.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/station.hpp"

namespace millrace::detail {
namespace {

struct Found {
    std::shared_ptr<const Plan> plan;
    std::size_t handler = 0;
};

Found find_handler(const std::vector<std::shared_ptr<const Plan>>& plans, std::string_view name) {
    std::vector<std::string_view> known;
    for (const auto& plan : plans) {
        if (plan->handlers.empty()) continue;
        if (plan->name == name) return {plan, 0};
        known.emplace_back(plan->name);
    }
    for (const auto& plan : plans) {
        for (std::size_t i = 0; i < plan->handlers.size(); ++i) {
            const auto& handler = plan->handlers[i];
            if ((handler.named && handler.name == name) || (!name.empty() && handler.event == name)) return {plan, i};
            if (handler.named) known.emplace_back(handler.name);
            if (!handler.event.empty()) known.emplace_back(handler.event);
        }
    }
    throw Error{ErrorCode::invalid_argument, unknown_choice("handler", name, known)};
}

driver::Batch as_delivered(Draft&& draft) {
    const auto& record = draft.take().record;
    auto storage = std::make_shared<BatchStorage>(Arena::size_of(record));
    storage->items.push_back({.record = storage->arena.keep(record)});
    return batch_of(std::move(storage));
}

driver::Batch encode(const Route& route, const std::string& event, Body& body, const PublishOptions& options) {
    if (event.empty()) return as_delivered({route, body, options});
    return as_delivered(
        {route,
         event,
         body,
         {.key = options.key, .headers = options.headers, .id = options.id, .routing_key = options.routing_key}});
}

}  // namespace

Erased run_handler(App& app, std::string_view name, Body&& body, const PublishOptions& options,
                   const std::type_info& wanted) {
    const auto& registry = Access::registry(app);
    std::optional<Sandbox> sandbox;
    if (!registry->brokers()->substituted()) sandbox.emplace(registry);

    const auto found = find_handler(registry->plans(), name);
    const auto& handler = found.plan->handlers[found.handler];
    const auto station = std::make_shared<Station>(found.plan, Terms{});
    const auto attempt = std::make_shared<Attempt>(found.plan, station, found.plan->route->blank_message());
    auto delivered = encode(*found.plan->route, handler.event, body, options);
    Access::show(attempt->message, delivered.items.data(), std::move(delivered.storage));

    attempt->alone = true;
    Erased result;
    auto context = Access::make<Context>(attempt.get(), found.handler);
    auto outcome = call_bare(context, &result);
    std::vector<Fault> faults;
    station->change([&](const Flow&) { faults = attempt->faults; });
    if (outcome.is_ok() && !faults.empty()) {
        if (handler.callable.call_batch && faults.front().exception) std::rethrow_exception(faults.front().exception);
        outcome = faults.front().outcome;
    }
    if (wanted == typeid(Outcome)) return {&wanted, std::make_shared<Outcome>(std::move(outcome))};
    if (wanted == typeid(void) || wanted == *result.type) return result;
    throw Error{ErrorCode::invalid_argument,
                fmt::format("handler {} does not return the type that run_handler was asked for", quote(name))};
}

}  // namespace millrace::detail
