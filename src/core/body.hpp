#pragma once

#include <millrace/error.hpp>

#include <string_view>

namespace millrace::detail {

/// A message cannot be decoded. Any other `undecodable` error in a handler, such as one from parsing a
/// server's reply, is an ordinary failure.
class Undecodable : public Error {
public:
    explicit Undecodable(const std::string& text, const void* of = nullptr)
        : Error(ErrorCode::undecodable, text), owner(of) {}

    const void* owner;  ///< As `Source` has it.
};

/// Whether a body of this type may be JSON. One without a type may.
bool may_be_json(std::string_view content_type);

}  // namespace millrace::detail
