#pragma once

#include <millrace/message.hpp>

#include <string>
#include <string_view>

namespace millrace::cli {

enum class Layout { lines, raw, json };

void append_message(std::string& out, const Message& message, Layout layout);

/// Returns once stdout has taken it all, or throws.
void print(std::string_view text);

/// Writes one line to stderr, with `text` made printable.
void say(std::string_view text);

/// `text` with control characters and broken UTF-8 escaped, so that it stays on one line and cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace millrace::cli
