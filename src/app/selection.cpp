#include "app/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/endpoints.hpp"
#include "core/environment.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

bool is_allowed(const Plan& plan, Only only) {
    return only == Only::all || (plan.route->kind == HandleKind::job) == (only == Only::jobs);
}

bool has_work(const Plan& plan) { return !plan.handlers.empty() || !plan.schedules.empty(); }

void check_chosen(const Plans& plans, const std::string& handle, Only only) {
    std::vector<std::string_view> names;
    for (const auto& plan : plans) {
        if (has_work(*plan)) names.emplace_back(plan->name);
        if (plan->name != handle) continue;
        if (!has_work(*plan)) refuse(fmt::format("handle {} has no handler to run", quote(handle)));
        if (is_allowed(*plan, only)) return;
        refuse(fmt::format("handle {} is {}, and this worker runs only {}", quote(handle),
                           only == Only::jobs ? "not a job" : "a job", only == Only::jobs ? "jobs" : "messaging"));
    }
    refuse(unknown_choice("handle", handle, names));
}

Names handles_in_environment() {
    const auto list = environment("MILLRACE_HANDLES").value_or("");
    Names handles;
    for (const auto name : split(list, ',')) {
        if (!trim(name).empty()) handles.emplace_back(trim(name));
    }
    return handles;
}

}  // namespace

Plans select(Plans plans, const Names& handles, Only only) {
    for (const auto& handle : handles) check_chosen(plans, handle, only);
    std::erase_if(plans, [&](const auto& plan) {
        const bool chosen = handles.empty() || std::ranges::find(handles, plan->name) != handles.end();
        return !has_work(*plan) || !chosen || !is_allowed(*plan, only);
    });
    if (plans.empty()) {
        refuse(only == Only::jobs ? "there is nothing to run: the app has no job; add one with app.job()"
                                  : "there is nothing to run: no handle has a handler; add one with app.on()");
    }
    for (const auto& plan : plans) {
        for (const auto& hook : plan->thread_hooks) {
            if (hook.check) hook.check();
        }
        plan->route->source();
    }
    return plans;
}

std::unique_ptr<Crew> launch(const Registry& registry, const RunOptions& options) {
    auto handles = options.handles.empty() && options.jobs.empty() ? handles_in_environment() : options.handles;
    for (const auto& job : options.jobs) {
        if (registry.find(job)->kind() != HandleKind::job)
            refuse(fmt::format("{} is not a job; use --handle", quote(job)));
        handles.push_back(job);
    }
    const auto plans = select(registry.plans(), handles, options.only);
    // The address is taken first, so that a bad one is found before any message is fetched.
    auto listener = options.admin.empty() ? nullptr : std::make_unique<admin::HttpServer>("admin", options.admin);
    auto crew = std::make_unique<Crew>(
        plans, options, [brokers = registry.brokers()](Deadline deadline) { brokers->finish_publishing(deadline); });
    if (listener) {
        const auto url = listener->url();
        crew->keep_admin(admin::serve_endpoints(std::move(listener), crew->supervisor()), url);
    }
    return crew;
}

}  // namespace millrace::detail
