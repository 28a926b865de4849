#pragma once

#include <millrace/options.hpp>

#include <string_view>

namespace millrace::detail {

/// `options`, with each gap filled from `defaults`.
HandleOptions with_defaults(HandleOptions options, const HandleOptions& defaults);

/// Sets one option from text, as `--set` does. Throws an Error that lists the choices.
void set_option(HandleOptions& options, std::string_view name, std::string_view value);

}  // namespace millrace::detail
