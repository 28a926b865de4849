#pragma once

#include <millrace/export.hpp>

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace {

/// A string that any kind of string converts to, so that `{.key = message.key()}` compiles. Null is empty.
class Text : public std::string {
public:
    Text() = default;
    Text(const char* text) : std::string(text != nullptr ? text : "") {}
    Text(std::string_view text) : std::string(text) {}
    Text(std::string text) noexcept : std::string(std::move(text)) {}
};

/// An event's version: text, or a whole number written as text.
class Version : public Text {
public:
    using Text::Text;
    Version(std::integral auto number) : Text(std::to_string(number)) {}
};

/// A list of names. Unlike a plain vector, it reads `{{"a", "b"}}` as two names rather than as a pair of iterators.
class Names : public std::vector<std::string> {
public:
    Names() = default;
    Names(std::vector<std::string> names) : vector(std::move(names)) {}
    Names(std::initializer_list<Text> names) : vector(names.begin(), names.end()) {}
};

/// `text` with control characters and broken UTF-8 escaped, so that it stays on one line and cannot steer a terminal.
MILLRACE_API std::string printable(std::string_view text);

}  // namespace millrace
