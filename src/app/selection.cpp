#include "app/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace

Names handles_in_environment() {
    const auto list = environment("MILLRACE_HANDLES").value_or("");
    Names handles;
    for (const auto name : split(list, ',')) {
        if (!trim(name).empty()) handles.emplace_back(trim(name));
    }
    return handles;
}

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

}  // namespace millrace::detail
