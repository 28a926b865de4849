#include "sweeping.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "interruption.hpp"
#include "moment.hpp"
#include "output.hpp"

namespace millrace::cli {
namespace {

using namespace std::chrono_literals;

/// Shows a sweep's progress in one line of a terminal, and the errors that it outlasts on any stderr.
class Meter {
public:
    Meter(std::string_view done, bool visible) : done_(done), visible_(visible) {}
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;
    ~Meter() { erase(); }

    void show(const SweepProgress& progress, const Error* error) {
        if (progress.done > std::exchange(count_, progress.done) && std::exchange(held_up_, false)) {
            told_.clear();
            remark("under way again");
        }
        if (error != nullptr) tell(*error);
        draw(progress);
    }

private:
    void draw(const SweepProgress& progress) {
        const auto elapsed = std::chrono::steady_clock::now() - start_;
        if (!visible_ || elapsed < 300ms) return;
        const auto rate = static_cast<double>(progress.seen) / std::chrono::duration<double>{elapsed}.count();
        write(fmt::format("\r{} {} of {} seen, {:.0f} a second\x1b[K", done_, progress.done, progress.seen, rate));
        drawn_ = true;
    }

    /// An outage is one line a minute.
    void tell(const Error& error) {
        const auto now = std::chrono::steady_clock::now();
        if (error.what() == told_ && now < told_at_ + 1min) return;
        told_ = error.what();
        told_at_ = now;
        held_up_ = error.retryable();
        remark(told_ + "; carrying on");
    }

    void remark(const std::string& text) {
        erase();
        say("millrace: " + text);
    }

    static void write(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

    void erase() {
        if (std::exchange(drawn_, false)) write("\r\x1b[K");
    }

    std::string_view done_;
    bool visible_, drawn_ = false, held_up_ = false;
    std::uint64_t count_ = 0;
    std::string told_;
    Deadline start_ = std::chrono::steady_clock::now(), told_at_;
};

}  // namespace

SweepFlags& add_sweep_flags(Command command) {
    auto& flags = command.state<SweepFlags>();
    auto& options = flags.options;
    auto& filter = options.filter;
    command.text("NAME", flags.name, "The queue or topic").required();
    command.text("--match TEXT", filter.match, "Only those with this in their reason or body, in any letter case")
        .filled();
    command.value(
        "--since TIME", [&filter](const auto& text) { filter.since = parse_moment(text).first; },
        "Only those from this time on: RFC 3339, a date, or 2h for two hours ago");
    command.value(
        "--until TIME", [&filter](const auto& text) { filter.until = parse_moment(text).last; },
        "Only those up to this time");
    command.text("--handler H", filter.handler, "Only those that this handler failed on").filled();
    command.text("--reason TEXT", filter.reason, "Only those with this reason, as `dead summary` shows it").filled();
    command.texts("--id ID", filter.ids, "Only the one with this id; may be repeated").filled();
    command.number(
        "--count N", 1, 1'000'000'000'000, [&options](auto count) { options.count = count; }, "At most this many");
    command.number(
        "--rate N", 1, 1'000'000'000, [&options](auto count) { options.rate.count = static_cast<int>(count); },
        "At most this many a second");
    command.flag("--force", options.force, "Go on even where looking counts toward a delivery limit");
    command.flag("--dry-run", flags.dry_run, "Change nothing");
    command.flag("--json", flags.json, "One object a line");
    return flags;
}

SweepProgress watched(std::string_view done, SweepOptions options, const Sweep& sweep, Prints prints) {
    SweepProgress latest;
    const auto so_far = [&] { return fmt::format("{} {} of the {} seen", done, latest.done, latest.seen); };
    try {
        Meter meter{done, is_terminal(STDERR_FILENO) && (prints == Prints::afterwards || !is_terminal(STDOUT_FILENO))};
        std::stop_source stop;
        options.stop = stop.get_token();
        options.progress = [&](const SweepProgress& progress, const Error* error) {
            if (interrupted()) stop.request_stop();
            latest = progress;
            meter.show(progress, error);
        };
        note_interruptions();
        latest.done = sweep(options);
    } catch (const Error& error) {
        if (latest.seen == 0) throw;
        throw error.with_context(so_far());
    }
    if (interrupted() && !options.follow) say(fmt::format("millrace: interrupted; {}, and the rest stay", so_far()));
    return latest;
}

void print_result(const SweepFlags& flags, std::string_view done, std::string_view noun, const SweepProgress& result) {
    if (flags.json) {
        auto object = Json::object({{"name", flags.name}});
        object[std::string{done}] = result.done;
        object["seen"] = result.seen;
        object["dry_run"] = flags.dry_run;
        object["interrupted"] = interrupted();
        print(object.dump() + '\n');
    } else if (!interrupted() || flags.options.follow) {
        // What it has seen is the whole queue only if it went to the end.
        const auto all = flags.options.follow || result.done == flags.options.count ? result.done : result.seen;
        print(fmt::format("{}{} {}{} {}{}\n", flags.dry_run ? "would have " : "", done,
                          result.done < all ? fmt::format("{} of ", result.done) : "", all, noun, all == 1 ? "" : "s"));
    }
}

void mention_the_rest(const Handle& handle, const SweepOptions& options, std::uint64_t left) {
    if (interrupted()) return;
    Stats stats;
    try {
        stats = handle.stats();
    } catch (const Error&) {
        return;  // The work is done, and the right to count is a separate one.
    }
    if (!options.count && stats.ready > left) {
        say(fmt::format("millrace: {} more were not seen: they came meanwhile, or were held back",
                        stats.ready.value_or(0) - left));
    }
    if (stats.delayed > 0U) say(fmt::format("millrace: {} that are not yet due stay", stats.delayed.value_or(0)));
    if (stats.in_flight > 0U)
        say(fmt::format("millrace: {} are in another reader's hands", stats.in_flight.value_or(0)));
}

}  // namespace millrace::cli
