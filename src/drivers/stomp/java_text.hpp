#pragma once

// Before 5.18.6 and 6.1.4, JMS clients write text in Java's modified UTF-8, and the broker passes it on unchanged.
// There NUL has two bytes, and a character past U+FFFF is two surrogates of three bytes each.

#include <string>
#include <string_view>

namespace millrace::stomp {

/// Leaves any other bytes as they are.
void append_from_java(std::string& out, std::string_view text);

/// `text` must be UTF-8.
void append_as_java(std::string& out, std::string_view text);

}  // namespace millrace::stomp
