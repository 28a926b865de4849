#include "cli/moment.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    using millrace::cli::parse_moment;
    const auto moment = unless_refused([&] { return parse_moment(input); });
    if (!moment) return;
    require(moment->first <= moment->last, "a moment does not end before it starts");
    const auto again = unless_refused([&] { return parse_moment(millrace::format_timestamp(moment->first)); });
    // An offset can carry a time past the first or last year that may be typed.
    if (again) require(again->first == moment->first && again->last == moment->first, "what is written reads back");
}
