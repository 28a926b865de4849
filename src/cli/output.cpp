#include "output.hpp"

#include <millrace/error.hpp>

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

}  // namespace millrace::cli
