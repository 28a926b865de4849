#pragma once

#include <millrace/worker.hpp>

#include <string>
#include <vector>

#include "admin/census.hpp"

namespace millrace::admin {

/// Prometheus's text format. There is one count for each handle.
std::string format_metrics(const Health& health, const std::vector<Count>& counts, Instant now);

}  // namespace millrace::admin
