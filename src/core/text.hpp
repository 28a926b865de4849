#pragma once

#include <millrace/text.hpp>

#include <charconv>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

inline constexpr auto npos = std::string_view::npos;

/// UTF-8 as it is, and anything else made `printable`: for JSON, which has escapes of its own.
std::string legible(std::string_view bytes);

/// `printable`, in double quotes: how names appear in errors and logs.
std::string quote(std::string_view text);

/// `unknown WHAT "GIVEN"; the choices are a, b and c`.
std::string unknown_choice(std::string_view what, std::string_view given, const std::vector<std::string_view>& choices);

/// The choices that a map offers.
template <class Map>
std::vector<std::string_view> keys_of(const Map& map) {
    std::vector<std::string_view> keys;
    keys.reserve(map.size());
    for (const auto& [key, value] : map) keys.emplace_back(key);
    return keys;
}

/// Exact, so that a size and its limit never look alike: "312 KiB" or "319000 bytes".
std::string format_bytes(std::uint64_t bytes);

/// At most `bytes` of `text`, never ending inside a UTF-8 character.
std::string_view clip(std::string_view text, std::size_t bytes);

/// A line without the byte order mark or the carriage return that an editor may have saved with it.
std::string_view without_line_marks(std::string_view line);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

/// As part of an environment variable's name: in upper case, with `_` for all but ASCII letters and digits.
std::string as_variable(std::string_view text);

/// Empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// What an exception says of itself.
std::string describe(const std::exception_ptr& exception);

/// Empty unless the whole text is one number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number);
    if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
    return number;
}

/// Reads true, false, yes, no, on, off, 1 or 0 in any case. Throws an Error about `what`.
bool parse_bool(std::string_view what, std::string_view text);

}  // namespace millrace
