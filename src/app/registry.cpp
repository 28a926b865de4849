#include "app/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/overrides.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

Error mistake(const std::string& what) { return {ErrorCode::invalid_argument, what}; }

}  // namespace

Registry::Registry(AppOptions options)
    : options_(std::move(options)), brokers_(std::make_shared<Brokers>(options_, log_)) {
    if (!options_.defaults.destination.empty()) {
        mistakes_.push_back(mistake("the app's defaults cannot have a destination, since each handle needs its own"));
    }
    try {
        if (const auto format = environment("MILLRACE_LOG"); format && !format->empty()) log_->choose_format(*format);
    } catch (const Error& error) {
        mistakes_.push_back(error.with_context("MILLRACE_LOG"));
    }
}

std::shared_ptr<Endpoint> Registry::add(const std::string& name, HandleKind kind,
                                        std::optional<HandleOptions> options) {
    const std::scoped_lock lock{mutex_};
    const auto& existing = entries_[name].endpoint;
    const bool is_topic = kind == HandleKind::topic;
    if (!options && existing && (existing->kind() == HandleKind::topic) == is_topic) return existing;
    if (const auto* entry = add_locked(name, kind, std::move(options).value_or(HandleOptions{}))) {
        reroute(name, *entry);
        return entry->endpoint;
    }
    // A worker may be running already, and then only the use of this handle can report the mistake.
    return std::make_shared<Endpoint>(
        name, kind, [error = mistakes_.back()]() -> std::shared_ptr<const Route> { throw Error{error}; });
}

Registry::Entry* Registry::add_locked(const std::string& name, HandleKind kind, HandleOptions options) {
    auto& entry = entries_[name];
    // `enqueue` may have made a job's queue before the job was registered.
    if (entry.endpoint &&
        (entry.endpoint->kind() != HandleKind::job || !entry.handlers.empty() || kind != HandleKind::job)) {
        mistakes_.push_back(mistake(fmt::format("handle {} is registered twice", quote(name))));
        return nullptr;
    }
    entry.endpoint = std::make_shared<Endpoint>(name, kind, nullptr);
    entry.options = std::move(options);
    return &entry;
}

std::shared_ptr<Endpoint> Registry::job_queue(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    if (const auto& existing = entries_[name].endpoint; existing && existing->kind() == HandleKind::topic) {
        throw mistake(fmt::format("cannot enqueue to {}: it is a topic, so publish to it", quote(name)));
    }
    return add(name, HandleKind::job, std::nullopt);
}

void Registry::adopt(const std::string& name, const std::shared_ptr<Endpoint>& endpoint, HandleOptions options) {
    const std::scoped_lock lock{mutex_};
    if (add_locked(name, endpoint->kind(), std::move(options)) == nullptr) return;
    auto& entry = entries_[name];
    try {
        entry.adopted_route = endpoint->route();
        entry.adopted = endpoint;
        entry.options = with_defaults(std::move(entry.options), entry.adopted_route->options);
    } catch (const Error& error) {
        mistakes_.push_back(error);
    }
    reroute(name, entry);
}

void Registry::add_handler(const std::string& handle, Callable callable, HandlerOptions options) {
    const std::scoped_lock lock{mutex_};
    auto& handlers = entries_[handle].handlers;
    const bool named = !options.name.empty();
    const auto name = named ? std::move(options.name) : fmt::format("#{}", handlers.size() + 1);
    // Names travel in a header, split by commas.
    if (name.find(',') != std::string::npos || printable(name) != name || name.size() > 100) {
        mistakes_.push_back(
            mistake(fmt::format("handler name {} must be up to 100 bytes of text with no comma", quote(name))));
    } else if (std::ranges::find(handlers, name, &Handler::name) != handlers.end()) {
        mistakes_.push_back(mistake(fmt::format("handle {} has two handlers named {}", quote(handle), quote(name))));
    }
    handlers.push_back({std::move(callable), name, named, std::move(options.event)});
}

void Registry::add_batch_handler(const std::string& handle, Callable callable, BatchOptions options) {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(entries_[handle].batching, options)) {
        mistakes_.push_back(mistake(fmt::format("handle {} has two batch handlers, and may have one", quote(handle))));
    }
    add_handler(handle, std::move(callable), {.name = std::move(options.name), .event = std::move(options.event)});
}

void Registry::add_schedule(const std::string& job, std::string_view cron, Body& value, ScheduleOptions options) {
    const std::scoped_lock lock{mutex_};
    try {
        job_queue(job);
        entries_[job].schedules.emplace_back(cron, value, std::move(options));
    } catch (const Error& error) {
        mistakes_.push_back(error.with_context(fmt::format("schedule {} of {}", quote(cron), quote(job))));
    }
}

void Registry::add_thread_hook(const std::string& handle, ThreadHook hook) {
    const std::scoped_lock lock{mutex_};
    entries_[handle].thread_hooks.push_back(std::move(hook));
}

void Registry::add_middleware(Middleware middleware) {
    const std::scoped_lock lock{mutex_};
    // Shared, as handlers are, so that one with state has one state on every handle.
    middleware_.emplace_back([shared = std::make_shared<Middleware>(std::move(middleware))](
                                 Context& context, const Next& next) { return (*shared)(context, next); });
}

void Registry::add_error_hook(ErrorHook hook) {
    const std::scoped_lock lock{mutex_};
    error_hooks_.push_back(std::move(hook));
}

void Registry::add_listener(const std::string& event, Listener listener) {
    const std::scoped_lock lock{mutex_};
    listeners_[event].push_back(std::move(listener));
}

void Registry::set(std::string_view assignment) {
    const std::scoped_lock lock{mutex_};
    // The value may be a URL with a password, so no error repeats it.
    const auto equals = assignment.find('=');
    const auto target = assignment.substr(0, equals);
    if (equals == std::string_view::npos || target.find('.') == std::string_view::npos) {
        throw mistake("--set takes HANDLE.OPTION=VALUE, as in orders.concurrency=8");
    }
    // A handle's name may hold dots, so the longest that fits is the one meant.
    for (auto dot = target.rfind('.'); dot != std::string_view::npos && dot > 0; dot = target.rfind('.', dot - 1)) {
        const auto found = entries_.find(target.substr(0, dot));
        if (found == entries_.end() || !found->second.endpoint) continue;
        try {
            set_option(found->second.options, target.substr(dot + 1), assignment.substr(equals + 1));
        } catch (const Error& error) {
            throw error.with_context("--set " + printable(target));
        }
        reroute(found->first, found->second);
        return;
    }
    throw mistake("--set: " + unknown_choice("handle", target.substr(0, target.rfind('.')), handle_names()));
}

void Registry::set_concurrency(int concurrency) {
    const std::scoped_lock lock{mutex_};
    for (auto& [name, entry] : entries_) entry.options.concurrency = concurrency;
}

void Registry::substitute(const Brokers::Substitute& substitute) {
    const std::scoped_lock lock{mutex_};
    brokers_->substitute(substitute);
    for (const auto& [name, entry] : entries_) {
        if (entry.endpoint) reroute(name, entry);
    }
}

HandleOptions Registry::options_of(const std::string& name, const Entry& entry) const {
    auto defaults = options_.defaults;
    defaults.url.clear();  // It ranks below the handle's variable, so Brokers applies it.
    defaults.destination = name;
    if (defaults.group.empty()) defaults.group = options_.name;
    if (entry.endpoint->kind() != HandleKind::topic) {
        defaults.group.clear();
        defaults.bindings.clear();
    }
    return with_defaults(entry.options, defaults);
}

void Registry::reroute(const std::string& name, const Entry& entry) const {
    // A handler may hold this handle, so the resolver must not hold the registry.
    entry.endpoint->reroute([name, kind = entry.endpoint->kind(), options = options_of(name, entry), brokers = brokers_,
                             given = entry.adopted_route ? entry.adopted_route->connection : nullptr] {
        return std::make_shared<const Route>(brokers->connection_for(name, options.url, given), kind, options);
    });
    if (!entry.adopted) return;
    entry.adopted->reroute([name, brokers = brokers_, route = entry.adopted_route] {
        const auto connection = brokers->connection_for(name, "", route->connection);
        if (connection == route->connection) return route;
        return std::make_shared<const Route>(connection, route->kind, route->options);
    });
}

std::vector<std::string_view> Registry::handle_names() const {
    std::vector<std::string_view> names;
    for (const auto& [name, entry] : entries_) {
        if (entry.endpoint) names.emplace_back(name);
    }
    return names;
}

std::shared_ptr<Endpoint> Registry::find(std::string_view name) const {
    const std::scoped_lock lock{mutex_};
    const auto found = entries_.find(name);
    if (found != entries_.end() && found->second.endpoint) return found->second.endpoint;
    throw mistake(unknown_choice("handle", name, handle_names()));
}

std::string Registry::describe_handles() const {
    const std::scoped_lock lock{mutex_};
    return fmt::format("{}", fmt::join(handle_names(), ", "));
}

std::vector<Listener> Registry::listeners(std::string_view event) const {
    const std::scoped_lock lock{mutex_};
    const auto found = listeners_.find(event);
    return found == listeners_.end() ? std::vector<Listener>{} : found->second;
}

std::vector<std::shared_ptr<const Plan>> Registry::plans() const {
    const std::scoped_lock lock{mutex_};
    if (!mistakes_.empty()) throw Error{mistakes_.front()};
    for (const auto& [name, entry] : entries_) find(name);
    if (!brokers_->substituted()) Brokers::check_environment(handle_names());
    std::vector<std::shared_ptr<const Plan>> plans;
    plans.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) plans.push_back(plan(name, entry));
    return plans;
}

std::shared_ptr<const Plan> Registry::plan(const std::string& name, const Entry& entry) const {
    const auto settings = [&] {
        try {
            return Settings{options_of(name, entry), entry.endpoint->kind(), entry.batching};
        } catch (const Error& error) {
            throw error.with_context("handle " + quote(name));
        }
    }();
    const auto& route = entry.endpoint->route();
    return std::make_shared<const Plan>(Plan{
        .name = name,
        .route = route,
        .queue = route->readable() ? route->source().address().queue_name() : "",
        .settings = settings,
        .handlers = entry.handlers,
        .schedules = entry.schedules,
        .middleware = middleware_,
        .error_hooks = error_hooks_,
        .thread_hooks = entry.thread_hooks,
        .log = log_,
        .find_handle = [registry = shared_from_this()](std::string_view handle) { return registry->find(handle); }});
}

}  // namespace millrace::detail
