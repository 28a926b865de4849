#include <millrace/time.hpp>

#include "fuzz.hpp"

void fuzz(std::string_view input) {
    using namespace std::chrono_literals;
    const auto duration = unless_refused([&] { return millrace::parse_duration(input); });
    if (!duration) return;
    require(*duration >= 0s, "a duration is not negative");
    const auto again = millrace::parse_duration(millrace::format_duration(*duration));
    require(std::chrono::abs(again - *duration) < 2us, "what is written reads back");
}
