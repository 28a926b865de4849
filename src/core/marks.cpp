#include "core/marks.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace millrace::marks {
namespace {

// Any wait from today until then fits a Duration.
constexpr Timestamp latest = std::chrono::sys_days{std::chrono::year{2200} / 1 / 1};

}  // namespace

bool is_ours(std::string_view header) {
    return header.size() >= prefix.size() && header[prefix.size() - 1] == '-' &&
           lower(header.substr(0, prefix.size())) == prefix;
}

Progress progress_of(const driver::Record& record) {
    Progress progress;
    for (const auto& header : record.headers) {
        if (header.name == attempt) {
            progress.attempt = std::max(parse_number<int>(header.value).value_or(1), 1);
        } else if (header.name == due) {
            progress.due = parse_time(header.value);
        } else if (header.name == done) {
            progress.done = header.value;
        }
    }
    return progress;
}

int priority_of(const driver::Record& record) {
    return parse_number<int>(value_of(record, driver::headers::priority)).value_or(0);
}

std::optional<Timestamp> parse_time(std::string_view text) {
    const Timestamp time{std::chrono::milliseconds{parse_number<std::int64_t>(text).value_or(-1)}};
    if (time < Timestamp{} || time > latest) return std::nullopt;
    return time;
}

std::string write_time(Timestamp time) { return std::to_string(time.time_since_epoch().count()); }

Timestamp due_after(Timestamp now, Duration wait) {
    if (wait >= latest - now) return latest;
    return now + std::chrono::ceil<std::chrono::milliseconds>(std::max(wait, Duration{}));
}

}  // namespace millrace::marks
