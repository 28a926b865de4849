#include "app/launch.hpp"

#include <fmt/core.h>

#include "admin/endpoints.hpp"
#include "app/selection.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {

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
