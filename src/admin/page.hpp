#pragma once

#include <optional>
#include <string_view>

namespace millrace::admin {

/// A file of the folder page/. The build puts them all in the library.
std::optional<std::string_view> page_file(std::string_view name);

}  // namespace millrace::admin
