#include <millrace/app.hpp>

#include <fmt/core.h>

#include "app/launch.hpp"
#include "app/registry.hpp"
#include "core/access.hpp"
#include "core/text.hpp"

namespace millrace {

using detail::Access;
using detail::HandleKind;

App::App() : App(AppOptions{}) {}
App::App(AppOptions options) : registry_(std::make_shared<detail::Registry>(std::move(options))) {}
App::App(App&& other) noexcept = default;
App& App::operator=(App&& other) noexcept = default;
App::~App() = default;

Queue App::queue(const Text& name) {
    return Access::make<Queue>(registry_->add(name, HandleKind::queue, std::nullopt));
}

Queue App::queue(const Text& name, HandleOptions options) {
    return Access::make<Queue>(registry_->add(name, HandleKind::queue, std::move(options)));
}

Topic App::topic(const Text& name) {
    return Access::make<Topic>(registry_->add(name, HandleKind::topic, std::nullopt));
}

Topic App::topic(const Text& name, HandleOptions options) {
    return Access::make<Topic>(registry_->add(name, HandleKind::topic, std::move(options)));
}

void App::use(const Text& name, const Handle& handle, HandleOptions options) {
    registry_->adopt(name, Access::endpoint(handle), std::move(options));
}

void App::add_handler(const std::string& handle, detail::Callable callable, HandlerOptions options) {
    registry_->add_handler(handle, std::move(callable), std::move(options));
}

void App::add_batch_handler(const std::string& handle, detail::Callable callable, BatchOptions options) {
    registry_->add_batch_handler(handle, std::move(callable), std::move(options));
}

void App::add_job(const std::string& name, detail::Callable callable, HandleOptions options) {
    registry_->add(name, HandleKind::job, std::move(options));
    registry_->add_handler(name, std::move(callable), {});
}

void App::add_schedule(const std::string& job, const std::string& cron, detail::Body&& body, ScheduleOptions options) {
    registry_->add_schedule(job, cron, body, std::move(options));
}

void App::send_job(const std::string& job, detail::Body&& body, const PublishOptions& options) const {
    body.quote_text();
    Access::send(Access::make<Queue>(registry_->job_queue(job)), std::move(body), options);
}

void App::add_listener(const std::string& event, detail::Listener listener) {
    registry_->add_listener(event, std::move(listener));
}

void App::call_listeners(std::string_view event, const detail::Emitted& value) const {
    std::vector<AggregateError::Part> failures;
    int position = 0;
    for (const auto& listener : registry_->listeners(event)) {
        ++position;
        try {
            listener(value);
        } catch (...) {
            const auto exception = std::current_exception();
            failures.push_back({fmt::format("#{}", position), describe(exception), exception});
        }
    }
    if (!failures.empty()) throw AggregateError{event, std::move(failures)};
}

void detail::throw_wrong_type() {
    throw Error{ErrorCode::invalid_argument, "it takes another type than was emitted, and JSON cannot convert them"};
}

void App::add_error_hook(std::function<std::optional<Outcome>(const Failure&)> hook) {
    registry_->add_error_hook(std::move(hook));
}

void App::add_thread_hook(const std::string& handle, std::function<void(int)> init, std::function<void(int)> fini) {
    registry_->add_thread_hook(handle, {std::move(init), std::move(fini)});
}

void App::logger(std::function<void(const LogRecord&)> logger) { registry_->log().redirect(std::move(logger)); }

void App::middleware(Middleware middleware) { registry_->add_middleware(std::move(middleware)); }

Worker App::start(const RunOptions& options) {
    auto crew = detail::launch(*registry_, options);
    crew->wait_for_start();
    return Access::make<Worker>(std::move(crew));
}

}  // namespace millrace
