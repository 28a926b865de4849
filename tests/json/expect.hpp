#pragma once

#include <millrace/json.hpp>

#include <string>
#include <string_view>

namespace support {

/// The text of the Error that `action` throws with this code, or else what happened instead.
std::string error_text(millrace::ErrorCode code, const auto& action) {
    try {
        action();
    } catch (const millrace::Error& error) {
        return error.code() == code ? error.what() : "an error with another code";
    }
    return "no error";
}

template <class T>
std::string decode_error(std::string_view text) {
    return error_text(millrace::ErrorCode::undecodable, [&] { millrace::from_json<T>(text); });
}

std::string encode_error(const auto& value) {
    return error_text(millrace::ErrorCode::invalid_argument, [&] { millrace::to_json(value); });
}

/// The text after a trip through T.
template <class T>
std::string recoded(std::string_view text) {
    return millrace::to_json(millrace::from_json<T>(text));
}

}  // namespace support
