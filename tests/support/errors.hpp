#pragma once

#include <millrace/error.hpp>

#include <gmock/gmock.h>

#include <string>

namespace support {

/// Matches a callable that throws an Error with this code, whose text holds `words`.
inline auto fails_with(millrace::ErrorCode code, const std::string& words = "") {
    return testing::Throws<millrace::Error>(
        testing::AllOf(testing::Property(&millrace::Error::code, code),
                       testing::Property(&millrace::Error::what, testing::HasSubstr(words))));
}

}  // namespace support
