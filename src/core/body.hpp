#pragma once

#include <millrace/error.hpp>

#include <string_view>

namespace millrace::detail {

/// The message in hand cannot be decoded. Any other `undecodable` error in a handler, such as one from parsing a
/// server's reply, is an ordinary failure.
class Undecodable : public Error {
public:
    explicit Undecodable(const std::string& text) : Error(ErrorCode::undecodable, text) {}
};

/// Whether a body of this type may be JSON. One without a type may.
bool may_be_json(std::string_view content_type);

}  // namespace millrace::detail
