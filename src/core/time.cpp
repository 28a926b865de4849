#include <millrace/error.hpp>
#include <millrace/time.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

struct Unit {
    std::string_view name;
    Duration length;
};

constexpr std::array<Unit, 7> units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"min", 1min}}};

constexpr double longest = 100 * 365.25 * 24 * 3600 * 1e9;

std::string_view take(std::string_view& text, std::string_view characters) {
    const auto taken = text.substr(0, text.find_first_not_of(characters));
    text = trim(text.substr(taken.size()));
    return taken;
}

}  // namespace

Duration parse_duration(std::string_view text) {
    const auto words = lower(trim(text));
    if (words == "0") return {};
    std::string_view rest = words;
    Duration total{};
    do {
        const auto number = parse_number<double>(take(rest, "0123456789."));
        const auto* unit = std::ranges::find(units, take(rest, "abcdefghijklmnopqrstuvwxyz"), &Unit::name);
        if (!number || unit == units.end()) {
            throw Error{ErrorCode::invalid_argument,
                        fmt::format("{} is not a duration; give a number and a unit, as in 250ms, 5s, 2m, 1h or 1d",
                                    quote(text))};
        }
        const double length = *number * static_cast<double>(unit->length.count());
        if (length + static_cast<double>(total.count()) > longest) {
            throw Error{ErrorCode::invalid_argument, fmt::format("duration {} is over 100 years", quote(text))};
        }
        total += Duration{std::llround(length)};
    } while (!rest.empty());
    return total;
}

std::string format_duration(Duration duration) {
    std::string text = duration <= -1us ? "-" : "";
    for (const auto& unit : units) {
        if (const auto count = duration / unit.length; count != 0) {
            text += fmt::format("{}{}", std::abs(count), unit.name);
        }
        duration %= unit.length;
    }
    return text.empty() ? "0s" : text;
}

std::string format_timestamp(Timestamp time) {
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date{day};
    const std::chrono::hh_mm_ss clock{time - day};
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                       clock.subseconds().count());
}

}  // namespace millrace
