#pragma once

// Millrace's own headers. docs/failures.md describes them.

#include <millrace/record.hpp>
#include <millrace/time.hpp>

#include <optional>
#include <string_view>

namespace millrace::marks {

inline constexpr std::string_view prefix = "millrace-";

// On a copy that waits to be tried again.
inline constexpr std::string_view attempt = "millrace-attempt";
inline constexpr std::string_view due = "millrace-due";
inline constexpr std::string_view done = "millrace-done";

// On any copy, because it is sent straight to a queue.
inline constexpr std::string_view routing_key = "millrace-routing-key";

// On a reply, in place of an answer.
inline constexpr std::string_view error = "millrace-error";

// On what a sweep has replayed or put back, so that it does not take the same message twice.
inline constexpr std::string_view sweep = "millrace-sweep";

// On a dead letter.
inline constexpr std::string_view reason = "millrace-reason";
inline constexpr std::string_view handler = "millrace-handler";
inline constexpr std::string_view attempts = "millrace-attempts";
inline constexpr std::string_view failed_at = "millrace-failed-at";
inline constexpr std::string_view origin = "millrace-origin";
inline constexpr std::string_view succeeded = "millrace-succeeded";

/// In any letter case.
bool is_ours(std::string_view header);

/// How far a message has got. A header that makes no sense counts as missing.
struct Progress {
    int attempt = 1;
    std::optional<Timestamp> due{};
    std::string_view done{};  ///< Handlers that have succeeded, split by commas.
};

Progress progress_of(const driver::Record& record);

/// Empty if the record has none of that name.
inline std::string_view value_of(const driver::Record& record, std::string_view name) {
    for (const auto& header : record.headers) {
        if (header.name == name) return header.value;
    }
    return {};
}

/// 0 unless its header says otherwise.
int priority_of(const driver::Record& record);

/// Reads milliseconds since 1970.
std::optional<Timestamp> parse_time(std::string_view text);
std::string write_time(Timestamp time);

/// When a wait that starts at `now` ends, rounded up.
Timestamp due_after(Timestamp now, Duration wait);

}  // namespace millrace::marks
