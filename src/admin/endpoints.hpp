#pragma once

#include <memory>

#include "admin/http_server.hpp"
#include "runtime/supervisor.hpp"

namespace millrace::admin {

/// Answers /metrics, /livez and /readyz until the result is let go, which must be before the supervisor is.
std::shared_ptr<void> serve_endpoints(std::unique_ptr<HttpServer> server, const detail::Supervisor& supervisor);

}  // namespace millrace::admin
