#pragma once

// A fuzzer includes this once, and defines `fuzz`.

#include <millrace/error.hpp>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>

void fuzz(std::string_view input);

inline void require(bool condition, const char* promise) {
    if (condition) return;
    std::cerr << "broken promise: " << promise << '\n';
    std::abort();
}

/// Empty if `read` refuses its input, which it must do with an Error of one line.
template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
    try {
        return read();
    } catch (const millrace::Error& error) {
        require(std::string_view{error.what()}.find('\n') == std::string_view::npos, "an error is one line");
        return std::nullopt;
    }
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}
