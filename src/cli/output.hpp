#pragma once

#include <millrace/message.hpp>

#include <string>
#include <string_view>

namespace millrace::cli {

enum class Layout { lines, raw, json };

void append_message(std::string& out, const Message& message, Layout layout);

/// Returns once stdout has taken it all, or throws.
void print(std::string_view text);

}  // namespace millrace::cli
