#include "output.hpp"

#include <millrace/error.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace millrace::cli {

namespace {

constexpr std::size_t bytes_at_a_write = std::size_t{64} * 1024;

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
    return value != nullptr ? value : "";
}

}  // namespace

void MessagePrinter::add(const Message& message) {
    if (layout_ == Layout::json) {
        text_ += message.to_json_line();
    } else {
        text_ += message.body();
    }
    if (layout_ != Layout::raw) text_ += '\n';
    if (text_.size() >= bytes_at_a_write) flush();
}

void MessagePrinter::flush() {
    print(text_);
    text_.clear();
}

bool is_terminal(int descriptor) { return isatty(descriptor) != 0 && variable("TERM") != "dumb"; }

std::string bold(const std::string& text) {
    return is_terminal(STDOUT_FILENO) && variable("NO_COLOR").empty() ? "\x1b[1m" + text + "\x1b[0m" : text;
}

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Error{ErrorCode::unavailable, "cannot write to stdout: " + std::generic_category().message(errno)};
    }
}

void say(std::string_view text) { static_cast<void>(std::fputs((printable(text) + '\n').c_str(), stderr)); }

}  // namespace millrace::cli
