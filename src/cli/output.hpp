#pragma once

#include <millrace/message.hpp>
#include <millrace/text.hpp>

#include <string>
#include <string_view>

namespace millrace::cli {

enum class Layout { lines, raw, json };

/// Prints messages to stdout, many at a write.
class MessagePrinter {
public:
    explicit MessagePrinter(Layout layout) : layout_(layout) {}

    void add(const Message& message);

    /// Returns once stdout has taken them all, or throws.
    void flush();

private:
    Layout layout_;
    std::string text_;
};

/// Returns once stdout has taken it all, or throws.
void print(std::string_view text);

/// Whether this descriptor is a terminal that understands escape codes.
bool is_terminal(int descriptor);

/// In bold, if stdout is a terminal and NO_COLOR is unset or empty.
std::string bold(const std::string& text);

/// Writes one line to stderr, with `text` made printable.
void say(std::string_view text);

}  // namespace millrace::cli
