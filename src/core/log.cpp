#include "core/log.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>

#include "core/clock.hpp"
#include "core/text.hpp"

namespace millrace {
namespace {

void write_to_stderr(const LogRecord& record) {
    static_cast<void>(std::fputs((to_string(record) + '\n').c_str(), stderr));
}

}  // namespace

std::string to_string(const LogRecord& record) {
    constexpr std::array<std::string_view, 3> levels{"info ", "warn ", "error"};
    return fmt::format("{} {} {}{}{}", format_timestamp(record.time), levels.at(static_cast<std::size_t>(record.level)),
                       record.handle, record.handle.empty() ? "" : ": ", record.text);
}

void Log::redirect(std::function<void(const LogRecord&)> sink) {
    const std::scoped_lock lock{mutex_};
    sink_ = std::move(sink);
}

void Log::write(LogLevel level, std::string_view handle, std::string_view text) noexcept {
    const LogRecord record{level, Clock{}.wall(), printable(handle), printable(text)};
    const std::scoped_lock lock{mutex_};
    try {
        sink_ ? sink_(record) : write_to_stderr(record);
    } catch (...) {
        write_to_stderr(record);
    }
}

}  // namespace millrace
