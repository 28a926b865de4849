#pragma once

// How a handle's settings suit its broker.

#include <millrace/driver.hpp>

#include <string>

#include "runtime/plan.hpp"

namespace millrace::detail {

/// Throws for a setting that the broker cannot honour.
void check_fit(const Plan& plan, const driver::Capabilities& capabilities);

/// The real destination and guarantees, for the log.
std::string describe_fit(const Plan& plan, const driver::Capabilities& capabilities);

/// Whether the handle's retries wait in the worker rather than on the broker.
bool holds_retries(const Plan& plan, const driver::Capabilities& capabilities);

}  // namespace millrace::detail
