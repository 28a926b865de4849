#pragma once

#include <span>
#include <string>
#include <string_view>

namespace millrace {

/// Whether a group with these bindings wants `routing_key`, by the rules at `driver::Address::bindings`.
bool binds(std::span<const std::string> bindings, std::string_view routing_key);

}  // namespace millrace
