#include "core/text.hpp"

#include <millrace/error.hpp>
#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace millrace {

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

std::string legible(std::string_view bytes) { return is_utf8(bytes) ? std::string{bytes} : printable(bytes); }

std::string quote(std::string_view text) { return fmt::format("\"{}\"", printable(text)); }

std::string unknown_choice(std::string_view what, std::string_view given,
                           const std::vector<std::string_view>& choices) {
    auto text = fmt::format("unknown {} {}; ", what, quote(given));
    if (choices.empty()) return text + "there are none";
    text += choices.size() == 1 ? "the only choice is " : "the choices are ";
    for (std::size_t i = 0; i < choices.size(); ++i) {
        if (i > 0) text += i + 1 == choices.size() ? " and " : ", ";
        text += printable(choices[i]);
    }
    return text;
}

std::string format_bytes(std::uint64_t bytes) {
    constexpr std::uint64_t kib = 1024;
    constexpr std::uint64_t mib = kib * kib;
    if (bytes >= mib && bytes % mib == 0) return fmt::format("{} MiB", bytes / mib);
    if (bytes >= kib && bytes % kib == 0) return fmt::format("{} KiB", bytes / kib);
    return fmt::format("{} bytes", bytes);
}

std::string_view clip(std::string_view text, std::size_t bytes) {
    if (text.size() <= bytes) return text;
    while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80) --bytes;
    return text.substr(0, bytes);
}

std::string_view without_line_marks(std::string_view line) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const auto first = text.find_first_not_of(space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lower(std::string_view text) {
    std::string out(text);
    std::ranges::transform(out, out.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; });
    return out;
}

std::string as_variable(std::string_view text) {
    auto name = lower(text);
    for (char& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c >= '0' && c <= '9' ? c : '_';
    return name;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    if (text.empty()) return parts;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string describe(const std::exception_ptr& exception) {
    try {
        std::rethrow_exception(exception);
    } catch (const std::exception& error) {
        return error.what();
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

bool parse_bool(std::string_view what, std::string_view text) {
    const auto word = lower(trim(text));
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    if (word == "false" || word == "no" || word == "off" || word == "0") return false;
    throw Error{ErrorCode::invalid_argument, fmt::format("{} must be true or false, not {}", what, quote(text))};
}

}  // namespace millrace
