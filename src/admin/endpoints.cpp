#include "admin/endpoints.hpp"

#include <fmt/core.h>

#include "admin/census.hpp"
#include "admin/metrics.hpp"
#include "client/count.hpp"
#include "core/text.hpp"

namespace millrace::admin {
namespace {

using namespace std::chrono_literals;

/// Short, because the worker's destructor waits for a count that is under way.
constexpr auto scrape_patience = 1s;

Response liveness(const Health& health) {
    if (health.live) return {.body = "ok\n"};
    std::string why;
    for (const auto& handle : health.handles) {
        if (handle.stuck) why += fmt::format("handle {} has a handler that is past its timeout\n", quote(handle.name));
    }
    return {Status::unavailable, why.empty() ? "the worker has failed or stalled; see its log\n" : why};
}

Response readiness(const detail::Supervisor& supervisor) {
    const auto health = supervisor.health();
    if (health.ready) return {.body = "ok\n"};
    std::string why;
    for (const auto& handle : health.handles) {
        if (!handle.connected) why += fmt::format("handle {} has no broker\n", quote(handle.name));
    }
    if (why.empty()) why = supervisor.deadline() == never ? "a schedule has no broker\n" : "the worker is stopping\n";
    return {Status::unavailable, why};
}

class Endpoints {
public:
    Endpoints(std::unique_ptr<HttpServer> server, const detail::Supervisor& supervisor)
        : supervisor_(supervisor),
          census_(supervisor.subscriptions().size(), [this](std::size_t handle) { return count(handle); }),
          server_(std::move(server)) {
        server_->serve([this](const Request& request) { return answer(request); });
        supervisor.log().write(LogLevel::info, "", "serving /metrics, /livez and /readyz on " + server_->url());
    }

private:
    Stats count(std::size_t handle) const {
        const auto& subscription = *supervisor_.subscriptions()[handle];
        if (supervisor_.deadline() != never || !subscription.health().connected) {
            throw Error{ErrorCode::unavailable, "the handle is stopping, or has no broker"};
        }
        return detail::count(*subscription.plan().route, deadline_in(scrape_patience));
    }

    Response answer(const Request& request) {
        if (request.method != "GET") return wrong_method("GET, HEAD");
        if (request.path == "/livez") return liveness(supervisor_.health());
        if (request.path == "/readyz") return readiness(supervisor_);
        if (request.path != "/metrics") return {Status::not_found, "the paths are /metrics, /livez and /readyz\n"};
        const auto counts = census_.look();
        return {.body = format_metrics(supervisor_.health(), counts, Clock{}.now()),
                .content_type = "text/plain; version=0.0.4; charset=utf-8"};
    }

    const detail::Supervisor& supervisor_;
    Census census_;
    std::unique_ptr<HttpServer> server_;  // Last, so that its thread ends first.
};

}  // namespace

std::shared_ptr<void> serve_endpoints(std::unique_ptr<HttpServer> server, const detail::Supervisor& supervisor) {
    return std::make_shared<Endpoints>(std::move(server), supervisor);
}

}  // namespace millrace::admin
