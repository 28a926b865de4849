#pragma once

#include <stop_token>
#include <string>
#include <string_view>

namespace millrace::aws {

/// Runs a profile's `credential_process`, and returns what it printed. Quotes and backslashes group words as in a
/// shell, but no shell runs and nothing is expanded. Throws an Error that holds neither its arguments nor its output.
std::string run_credential_process(std::string_view command, const std::stop_token& stop);

}  // namespace millrace::aws
