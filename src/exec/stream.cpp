#include "exec/stream.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/variables.hpp"

namespace millrace::child {
namespace {

constexpr int false_starts_to_give_up = 3;

Duration pause_after(int barren) {
    using namespace std::chrono_literals;
    return barren == 0 ? 0s : std::min<Duration>(10ms * (1 << std::min(barren, 7)), 1s);
}

}  // namespace

Stream::Stream(const Names& command, std::atomic<bool>& has_read, std::string_view handle, int slot, Report report)
    : command_(command), has_read_(has_read), report_(std::move(report)) {
    Variables variables{handle, slot};
    // Python would keep a plain print("ok") in its buffer, and each side would wait for the other.
    if (!environment("PYTHONUNBUFFERED")) variables.set("PYTHONUNBUFFERED", "1");
    variables_ = variables.all();
}

void Stream::start() { session_.emplace(command_, variables_, report_); }

void Stream::start_early() noexcept {
    try {
        start();
    } catch (const std::exception& error) {
        report_(LogLevel::warning, error.what());
    }
}

Answer Stream::ask(const Call& call, std::string_view line, std::size_t members, std::string_view id, Context* later) {
    while (true) {
        if (!session_) start();
        if (auto answer = session_->ask(call, line, members, id, careful_ ? nullptr : later)) {
            if (!has_read_) has_read_ = true;
            return std::move(*answer);
        }
        const auto end = session_->end();
        if (!end || !replace(call, *end)) return {Outcome::release()};
    }
}

/// Makes way for the next child, and says whether the call should go to it.
bool Stream::replace(const Call& call, const Session::End& end) {
    session_.reset();
    careful_ = careful_ || end.out_of_step;
    barren_ = end.progress == Session::Progress::answered ? 0 : barren_ + 1;
    if (!has_read_ && barren_ >= false_starts_to_give_up) {
        call.fail_worker(
            fmt::format("cannot run {}: it ended {} times without reading a message, the last time with: {}",
                        quote(command_.front()), barren_, end.reason));
        return false;
    }
    for (const auto deadline = deadline_in(pause_after(barren_));; std::this_thread::sleep_for(tick)) {
        if (call.stopping() || call.cancelled()) return false;
        call.restart_timeout();
        if (Clock{}.now() >= deadline) return true;
    }
}

}  // namespace millrace::child
