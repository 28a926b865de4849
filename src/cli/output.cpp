#include "output.hpp"

#include <millrace/json.hpp>
#include <millrace/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace millrace::cli {

void append_message(std::string& out, const Message& message, Layout layout) {
    if (layout == Layout::json) {
        out += message.to_json_line();
    } else {
        out += message.body();
    }
    if (layout != Layout::raw) out += '\n';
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
        const auto lead = static_cast<unsigned char>(text.front());
        const auto character = text.substr(0, std::max(std::countl_one(lead), 1));
        // The second range is the C1 controls, and the last two change the direction of writing.
        const bool control = lead < ' ' || (character >= "\x7f" && character < "\u00a0") ||
                             (character > "\u2027" && character < "\u202f") ||
                             (character > "\u2065" && character < "\u206a");
        const bool plain = !control && (lead < 0x80 || is_utf8(character));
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
