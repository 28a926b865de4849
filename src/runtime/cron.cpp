#include "runtime/cron.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

struct CronField {
    std::string_view name;
    int first = 0, last = 0;
    std::string_view words{};  ///< For the values from `first` on.

    int value(std::string_view text) const {
        const auto names = split(words, ' ');
        const auto named = std::ranges::find(names, text);
        if (named != names.end()) return first + static_cast<int>(named - names.begin());
        const auto number = parse_number<int>(text);
        if (number && *number >= first && *number <= last) return *number;
        refuse(fmt::format("the {} is {}, and must be from {} to {}{}", name, quote(text), first, last,
                           names.empty() ? "" : fmt::format(", or a name such as {}", names[1])));
    }

    void add(std::string_view part, std::bitset<64>& values) const {
        const auto slash = part.find('/');
        const auto range = part.substr(0, slash);
        const auto dash = range.find('-');
        const int step = slash == npos ? 1 : CronField{"step", 1, last}.value(part.substr(slash + 1));
        const int from = range == "*" ? first : value(range.substr(0, dash));
        int to = range == "*" || slash != npos ? last : from;
        if (dash != npos) to = range.substr(dash + 1) == "sun" && from > 0 ? last : value(range.substr(dash + 1));
        if (to < from) refuse(fmt::format("the range {} runs backwards; list its two parts", quote(range)));
        for (int each = from; each <= to; each += step) values.set(each);
    }

    std::bitset<64> read(std::string_view text) const {
        std::bitset<64> values;
        for (const auto part : split(text, ',')) add(part, values);
        return values;
    }
};

std::string without_shorthand(std::string_view expression) {
    static const std::map<std::string_view, std::string_view> shorthands{{"@hourly", "0 * * * *"},
                                                                         {"@daily", "0 0 * * *"},
                                                                         {"@weekly", "0 0 * * 0"},
                                                                         {"@monthly", "0 0 1 * *"},
                                                                         {"@yearly", "0 0 1 1 *"}};
    auto text = lower(trim(without_line_marks(expression)));
    std::ranges::replace(text, '\t', ' ');
    if (!text.starts_with('@')) return text;
    const auto found = shorthands.find(text);
    if (found == shorthands.end()) refuse(unknown_choice("shorthand", text, keys_of(shorthands)));
    return std::string{found->second};
}

absl::TimeZone load_zone(std::string_view name) {
    absl::TimeZone zone;
    // The library would take anything else as the path of a file.
    const bool is_name = !name.starts_with('/') && name.find_first_of(".:") == npos;
    if (is_name && absl::LoadTimeZone(std::string{name}, &zone)) return zone;
    refuse(
        fmt::format(R"(unknown time zone {}; give a name such as "Europe/Lisbon", and install tzdata)", quote(name)));
}

}  // namespace

Cron::Cron(std::string_view expression, std::string_view zone) : zone_(load_zone(trim(zone))) {
    const auto text = without_shorthand(expression);
    auto fields = split(text, ' ');
    std::erase(fields, "");
    if (fields.size() != 5) {
        refuse(fmt::format("it has {} fields, and needs 5: minute, hour, day, month and weekday", fields.size()));
    }
    minutes_ = CronField{"minute", 0, 59}.read(fields[0]);
    hours_ = CronField{"hour", 0, 23}.read(fields[1]);
    days_ = CronField{"day", 1, 31}.read(fields[2]);
    months_ = CronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}.read(fields[3]);
    weekdays_ = CronField{"weekday", 0, 7, "sun mon tue wed thu fri sat"}.read(fields[4]);
    if (weekdays_[0]) weekdays_.set(7);
    either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');

    for (absl::CivilDay leap{2000}; leap.year() == 2000; ++leap) {
        if (months_[leap.month()] && (either_day_ || days_[leap.day()])) return;
    }
    refuse("it never ticks, since its months have no such day");
}

bool Cron::has_day(absl::CivilDay day) const {
    const bool by_date = days_[day.day()];
    const bool by_weekday = weekdays_[static_cast<std::size_t>(absl::GetWeekday(day)) + 1];
    return months_[day.month()] && (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::CivilMinute Cron::first_from(absl::CivilMinute minute) const {
    while (true) {
        if (!has_day(absl::CivilDay{minute})) {
            minute = absl::CivilDay{minute} + 1;
        } else if (!hours_[minute.hour()]) {
            minute = absl::CivilHour{minute} + 1;
        } else if (!minutes_[minute.minute()]) {
            ++minute;
        } else {
            return minute;
        }
    }
}

Timestamp Cron::first_after(Timestamp time) const {
    using Info = absl::TimeZone::TimeInfo;
    const auto start = absl::FromUnixMillis(time.time_since_epoch().count());
    const bool hourly = hours_.count() == 24;
    auto found = absl::InfiniteFuture();
    // If the clocks are about to go back, the times that they have just shown will come again.
    const auto earliest = std::min(absl::ToCivilMinute(start, zone_),
                                   absl::ToCivilMinute(start + absl::Hours(3), zone_) - std::int64_t{3} * 60);
    for (auto minute = first_from(earliest);; minute = first_from(minute + 1)) {
        const auto info = zone_.At(minute);
        if (hourly && info.kind == Info::SKIPPED) continue;
        if (hourly && info.post > start) found = std::min(found, info.post);
        const auto first = info.kind == Info::SKIPPED ? info.trans : info.pre;
        if (first > start) return Timestamp{std::chrono::milliseconds{absl::ToUnixMillis(std::min(found, first))}};
    }
}

Timestamp Cron::last_by(Timestamp time) const {
    // The rarest tick, on 29 February and one weekday, comes every 40 years.
    Timestamp early = time - std::chrono::years{41}, late = time;
    while (late - early > std::chrono::seconds{1}) {
        const auto middle = early + (late - early) / 2;
        (first_after(middle) <= time ? early : late) = middle;
    }
    return first_after(early);
}

}  // namespace millrace::detail
