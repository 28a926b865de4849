#include "core/log.hpp"

#include <millrace/error.hpp>
#include <millrace/json.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <utility>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace millrace {
namespace {

constexpr std::chrono::seconds storm_period{10};
constexpr std::uint64_t lines_in_full = 10;

/// Past this, the lines of each handle count as one kind.
constexpr std::size_t most_kinds = 64;

struct LevelStyle {
    std::string_view name, label, colour;
};

const LevelStyle& style_of(LogLevel level) {
    static constexpr std::array<LevelStyle, 3> styles{
        {{"info", "info ", "32"}, {"warning", "warn ", "33"}, {"error", "error", "1;31"}}};
    return styles.at(static_cast<std::size_t>(level));
}

std::string as_line(const LogRecord& record, bool coloured) {
    const auto paint = [coloured](std::string_view colour, std::string_view text) {
        return coloured ? fmt::format("\x1b[{}m{}\x1b[0m", colour, text) : std::string{text};
    };
    const auto& style = style_of(record.level);
    return fmt::format("{} {} {}{}", paint("2", format_timestamp(record.time)), paint(style.colour, style.label),
                       record.handle.empty() ? "" : paint("1", record.handle) + ": ", record.text);
}

bool stderr_takes_colour() {
    static const bool takes =
        ::isatty(STDERR_FILENO) == 1 && environment("NO_COLOR").value_or("").empty() && environment("TERM") != "dumb";
    return takes;
}

}  // namespace

std::string to_string(const LogRecord& record) { return as_line(record, false); }

std::string to_json_line(const LogRecord& record) {
    auto object = Json::object({{"time", format_timestamp(record.time)}, {"level", style_of(record.level).name}});
    if (!record.handle.empty()) object["handle"] = record.handle;
    object["message"] = record.text;
    return object.dump();
}

void Log::redirect(Sink sink) {
    const std::scoped_lock lock{mutex_};
    sink_ = std::move(sink);
}

void Log::capture(Sink sink) {
    const std::scoped_lock lock{mutex_};
    captor_ = std::move(sink);
}

void Log::choose_format(std::string_view name) {
    const auto format = lower(trim(name));
    if (format != "text" && format != "json") {
        throw Error{ErrorCode::invalid_argument, unknown_choice("log format", name, {"text", "json"})};
    }
    const std::scoped_lock lock{mutex_};
    json_ = format == "json";
}

void Log::write_to_stderr(const LogRecord& record) const {
    const auto line = json_ ? to_json_line(record) : as_line(record, stderr_takes_colour());
    static_cast<void>(std::fputs((line + '\n').c_str(), stderr));
}

void Log::write(LogLevel level, std::string_view handle, std::string_view text) noexcept {
    const LogRecord record{level, Clock{}.wall(), printable(handle), printable(text)};
    const std::scoped_lock lock{mutex_};
    try {
        const auto& sink = sink_ ? sink_ : captor_;
        sink ? sink(record) : write_to_stderr(record);
    } catch (...) {
        write_to_stderr(record);
    }
}

void Log::write_one_of(std::string_view kind, LogLevel level, std::string_view handle,
                       const std::function<std::string()>& text) {
    std::unique_lock lock{storms_mutex_};
    if (storms_.empty()) period_ends_ = deadline_in(storm_period);
    const auto any_kind = std::string{handle}.append(1, '\n').append(style_of(level).name);
    auto key = any_kind + std::string{kind};
    if (storms_.size() >= most_kinds && !storms_.contains(key)) key = any_kind;
    auto& storm = storms_[key];
    if (++storm.lines > lines_in_full) return;
    auto line = text();
    storm = {level, std::string{handle}, line, storm.lines};
    lock.unlock();
    write(level, handle, line);
}

Instant Log::summarise(Instant now) {
    std::unique_lock lock{storms_mutex_};
    if (now < period_ends_) return period_ends_;
    period_ends_ = never;
    const auto storms = std::exchange(storms_, {});
    lock.unlock();
    for (const auto& [key, storm] : storms) {
        if (storm.lines <= lines_in_full) continue;
        write(storm.level, storm.handle,
              fmt::format("{} more like this: {}", storm.lines - lines_in_full, storm.example));
    }
    return never;
}

}  // namespace millrace
