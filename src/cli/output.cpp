#include "output.hpp"

#include <millrace/error.hpp>
#include <millrace/json.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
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

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const auto simple = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; }) - text.begin();
        if (simple > 0) {
            shown += text.substr(0, simple);
            text.remove_prefix(simple);
            continue;
        }
        const auto lead = static_cast<unsigned char>(text.front());
        const auto character = text.substr(0, std::max(std::countl_one(lead), 1));
        // The second range is the C1 controls, and the last two change the direction of writing.
        const bool control = lead < ' ' || (character >= "\x7f" && character < "\u00a0") ||
                             (character > "\u2027" && character < "\u202f") ||
                             (character > "\u2065" && character < "\u206a");
        const bool plain = !control && is_utf8(character);
        if (plain) {
            shown += character;
        } else {
            shown += lead == '\n' ? "\\n" : lead == '\t' ? "\\t" : fmt::format("\\x{:02x}", lead);
        }
        text.remove_prefix(plain ? character.size() : 1);
    }
    return shown;
}

}  // namespace millrace::cli
