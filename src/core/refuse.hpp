#pragma once

#include <millrace/error.hpp>

#include <string>
#include <string_view>

namespace millrace {

/// For a name, option or value that can never work.
[[noreturn]] inline void refuse(const std::string& why) { throw Error{ErrorCode::invalid_argument, why}; }

/// A mistyped password can land in any part of a URL, so `why` should quote as little of it as it can.
[[noreturn]] inline void refuse_url(std::string_view why) { refuse("bad URL: " + std::string{why}); }

}  // namespace millrace
