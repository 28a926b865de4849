#include "drivers/stomp/frame.hpp"

#include <millrace/error.hpp>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::stomp {
namespace {

/// In a header, each of the first is written as a backslash and the matching one of the second.
constexpr std::string_view specials = "\\:\n\r", codes = "\\cnr";

[[noreturn]] void malformed(const std::string& why) {
    throw Error{ErrorCode::unavailable, "it sent " + why + "; check that the port speaks STOMP"};
}

std::string_view line_between(std::string_view input, std::size_t start, std::size_t end) {
    const auto line = input.substr(start, end - start);
    return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

}  // namespace

std::string_view Frame::field(std::string_view name) const {
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found == fields.end() ? std::string_view{} : found->value;
}

const Frame* Parser::next(std::string_view& input) {
    input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
    const bool resumed = at_.body != 0;
    if ((!resumed && !read_head(input)) || !read_body(input)) return nullptr;
    if (resumed) view_head(input);
    frame_.body = input.substr(at_.body, *at_.length);
    input.remove_prefix(at_.body + *at_.length + 1);
    at_ = {};
    line_ends_.clear();
    return &frame_;
}

bool Parser::read_head(std::string_view input) {
    // Other protocols may never send a line's end.
    if (!input.empty() && (input.front() < 'A' || input.front() > 'Z')) malformed("something that is not a frame");
    while (at_.body == 0) {
        const auto end = input.find('\n', at_.searched);
        at_.searched = end == npos ? input.size() : end + 1;
        if (at_.searched > limits_.head_bytes)
            malformed("more than " + format_bytes(limits_.head_bytes) + " of headers");
        if (end == npos) return false;
        if (!line_ends_.empty() && line_between(input, line_ends_.back() + 1, end).empty()) {
            at_.body = end + 1;
        } else if (line_ends_.size() > limits_.fields) {
            malformed("more than " + std::to_string(limits_.fields) + " headers");
        } else {
            line_ends_.push_back(end);
        }
    }
    view_head(input);
    const auto length = frame_.field("content-length");
    frame_.has_length = !length.empty();
    if (!frame_.has_length) return true;
    at_.length = parse_number<std::size_t>(length);
    if (!at_.length) malformed("a content-length that is not a number");
    return true;
}

bool Parser::read_body(std::string_view input) {
    if (!at_.length) {
        const auto end = input.find('\0', at_.searched);
        at_.searched = std::min(end, input.size());
        if (end != npos) at_.length = end - at_.body;
    }
    if (at_.length.value_or(at_.searched - at_.body) > limits_.body_bytes) {
        malformed("a body of more than " + format_bytes(limits_.body_bytes));
    }
    if (!at_.length || input.size() <= at_.body + *at_.length) return false;
    if (input[at_.body + *at_.length] != '\0') malformed("a body that is longer than its content-length");
    return true;
}

void Parser::view_head(std::string_view input) {
    frame_.command = line_between(input, 0, line_ends_.front());
    frame_.fields.clear();
    for (std::size_t i = 1; i < line_ends_.size(); ++i) {
        const auto line = line_between(input, line_ends_[i - 1] + 1, line_ends_[i]);
        const auto colon = line.find(':');
        if (colon == npos) malformed("a header with no colon");
        frame_.fields.push_back({line.substr(0, colon), line.substr(colon + 1)});
    }
}

void append_escaped(std::string& out, std::string_view text) {
    const auto special = [](char c) { return c == '\\' || c == ':' || c == '\n' || c == '\r'; };
    while (true) {
        const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, special) - text.begin());
        out.append(text.substr(0, plain));
        if (plain == text.size()) return;
        out.append({'\\', codes[specials.find(text[plain])]});
        text.remove_prefix(plain + 1);
    }
}

std::string escape(std::string_view text) {
    std::string out;
    append_escaped(out, text);
    return out;
}

void append_unescaped(std::string& out, std::string_view text) {
    for (auto slash = text.find('\\'); slash != npos && slash + 1 < text.size(); slash = text.find('\\')) {
        const auto code = codes.find(text[slash + 1]);
        out.append(text.substr(0, slash)).push_back(code == npos ? '\\' : specials[code]);
        text.remove_prefix(slash + (code == npos ? 1 : 2));
    }
    out.append(text);
}

void put_frame(std::string& out, std::string_view command, std::initializer_list<Field> fields) {
    out.append(command).push_back('\n');
    for (const auto& [name, value] : fields) {
        if (value.empty()) continue;
        out.append(name).push_back(':');
        out.append(value).push_back('\n');
    }
    out.append({'\n', '\0'});
}

}  // namespace millrace::stomp
