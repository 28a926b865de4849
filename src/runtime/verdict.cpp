#include "runtime/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/copy.hpp"
#include "client/request.hpp"
#include "core/text.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/fit.hpp"
#include "runtime/station.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;
using Kind = Outcome::Kind;

/// A message that is this close to due is not worth another trip to the broker.
constexpr auto short_wait = 1s;

constexpr std::size_t max_logged_reason = 2048;

void add_name(std::string& names, std::string_view name) {
    if (!name.empty()) names.append(names.empty() ? "" : ",").append(name);
}

std::string reason_of(const Outcome& outcome) {
    if (outcome.kind() == Kind::unavailable) return "what the handler relies on is unavailable";
    if (outcome.kind() == Kind::retry_after) return "the handler asked to wait " + format_duration(outcome.delay());
    return outcome.reason().empty() ? "no reason was given" : outcome.reason();
}

/// Failures that differ only in their numbers, such as an order's, are of one kind.
std::string without_digits(std::string text) {
    std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
    return text;
}

class Verdict {
public:
    Verdict(Attempt& attempt, const driver::Capabilities& capabilities, Timestamp now)
        : attempt_(attempt), plan_(*attempt.plan), faults_(attempt.faults), capabilities_(capabilities), now_(now) {}

    Fate reach() {
        if (attempt_.early) return postpone();
        keep_first_fault_of_each_handler();
        call_finals(attempt_, faults_);
        if (faults_.empty() || attempt_.cancel == Cancel::lost) return {Fate::Kind::ack};
        if (cancelled()) excuse_errors();
        const bool failed =
            std::ranges::any_of(faults_, [](const Fault& f) { return f.outcome.kind() != Kind::release; });
        for (auto& fault : faults_) consult_hooks(fault);

        const auto pause = longest(Kind::unavailable);
        if (pause) log(LogLevel::warning, "pauses the handle for " + format_duration(*pause));
        auto fate = decide(pause);
        fate.failed = failed;
        fate.pause = pause;
        return fate;
    }

private:
    Fate decide(std::optional<Duration> pause) {
        const auto released = longest(Kind::release);
        succeeded_ = succeeded();
        std::erase_if(faults_, [](const Fault& fault) {
            const auto kind = fault.outcome.kind();
            return kind == Kind::ok || kind == Kind::release || kind == Kind::unavailable;
        });
        // It stays here through a pause, to be the probe.
        if (faults_.empty() && pause) return wait_uncounted(*pause, true);
        if (faults_.empty() && released > 0s) return wait_uncounted(*released, *released <= short_wait);
        if (faults_.empty()) return released ? release() : Fate{Fate::Kind::ack};

        const auto& settings = plan_.settings;
        if (settings.on_failure == OnFailure::stop &&
            (any(Kind::error) || std::ranges::any_of(faults_, &Fault::undecodable))) {
            log(LogLevel::error, "failed, so it goes back to its queue and the worker stops");
            return {Fate::Kind::stop};
        }
        const bool exhausted = settings.attempts != forever && attempt_.message.attempt() >= settings.attempts;
        return any(Kind::reject) || exhausted ? give_up() : retry();
    }

    /// The longest delay among the outcomes of this kind, if there are any.
    std::optional<Duration> longest(Kind kind) const {
        std::optional<Duration> delay;
        for (const auto& fault : faults_) {
            if (fault.outcome.kind() == kind) delay = std::max(delay.value_or(0s), fault.outcome.delay());
        }
        return delay;
    }

    bool any(Kind kind) const {
        return std::ranges::any_of(faults_, [kind](const Fault& fault) { return fault.outcome.kind() == kind; });
    }

    std::string_view name_of(const Fault& fault) const {
        return fault.handler == Fault::no_handler ? std::string_view{} : plan_.handlers[fault.handler].name;
    }

    // A handler can fail several ways at once. What it threw says more than the Completion that the throw dropped, and
    // anything says more than a release.
    void keep_first_fault_of_each_handler() {
        std::ranges::sort(faults_, {}, [](const Fault& fault) {
            return std::tuple{fault.handler, fault.outcome.kind() != Kind::reject, fault.exception == nullptr,
                              fault.outcome.kind() == Kind::release};
        });
        const auto repeats = std::ranges::unique(faults_, {}, &Fault::handler);
        faults_.erase(repeats.begin(), repeats.end());
    }

    bool cancelled() const {
        return attempt_.cancel >= Cancel::grace ||
               (attempt_.saw_stopping && attempt_.station->stopping().stop_requested());
    }

    void excuse_errors() {
        for (auto& fault : faults_) {
            if (fault.outcome.kind() == Kind::error) fault.outcome = Outcome::release();
        }
    }

    void consult_hooks(Fault& fault) {
        if (fault.outcome.kind() == Kind::release) return;
        const auto reason = reason_of(fault.outcome);
        std::optional<Outcome> decided;
        for (const auto& hook : plan_.error_hooks) {
            try {
                auto outcome =
                    hook({plan_.name, name_of(fault), attempt_.message, reason, fault.outcome, fault.exception});
                if (outcome) decided = std::move(outcome);
            } catch (...) {
                const auto text = "on_error threw: " + describe(std::current_exception());
                plan_.log->write_one_of(text, LogLevel::error, plan_.name, [&] { return std::string{text}; });
            }
        }
        if (!decided) return;
        fault.outcome = std::move(*decided);
        fault.undecodable = false;
    }

    std::string succeeded() const {
        std::string names{attempt_.progress.done};
        if (!faults_.empty() && faults_.back().handler == Fault::no_handler) return names;
        for (std::size_t i = 0; i < plan_.handlers.size(); ++i) {
            const auto& handler = plan_.handlers[i];
            if (!handler.named || !wants(handler, attempt_.message) || is_done(handler, attempt_.progress)) continue;
            const auto fault = std::ranges::find(faults_, i, &Fault::handler);
            if (fault == faults_.end() || fault->outcome.is_ok()) add_name(names, handler.name);
        }
        return names;
    }

    std::string reason() const {
        if (faults_.size() == 1) return reason_of(faults_.front().outcome);
        std::vector<AggregateError::Part> parts;
        parts.reserve(faults_.size());
        for (const auto& fault : faults_) {
            parts.push_back({std::string{name_of(fault)}, reason_of(fault.outcome), fault.exception});
        }
        return AggregateError{plan_.name, std::move(parts)}.what();
    }

    void log(LogLevel level, std::string_view what) const {
        const auto id = attempt_.message.id();
        const auto& first = faults_.front();
        const bool name_it = faults_.size() == 1 && first.handler != Fault::no_handler &&
                             (plan_.handlers.size() > 1 || plan_.handlers.front().named);
        const std::string why{clip(reason(), max_logged_reason)};
        plan_.log->write_one_of(without_digits(std::string{what} + why), level, plan_.name, [&] {
            return fmt::format("{} {}: {}{}", id.empty() ? "a message" : "message " + quote(id), what,
                               name_it ? fmt::format("handler {}: ", name_of(first)) : "", why);
        });
    }

    bool in_order() const { return plan_.settings.is_ordered(capabilities_) && !attempt_.message.key().empty(); }

    Fate release() const {
        if (!in_order()) return {Fate::Kind::release};
        // On the broker, it would fall behind the messages of its key that are here already.
        return {.kind = Fate::Kind::hold, .copy = retry_copy(attempt_.message, attempt_.progress), .counted = false};
    }

    Fate give_up() const {
        if (capabilities_.carries_replies && !attempt_.message.reply_to().empty()) {
            reply_with_error(*plan_.route, attempt_.message, reason());
        }
        if (plan_.settings.on_failure == OnFailure::block_key && in_order()) {
            log(LogLevel::error, "has failed for good, and blocks its key until the worker restarts");
            return {Fate::Kind::block, retry_copy(attempt_.message, attempt_.progress)};
        }
        DeadLetter letter{.reason = reason(),
                          .handler = {},
                          .origin = plan_.route->source().address().queue_name(),
                          .attempts = attempt_.message.attempt(),
                          .time = now_};
        for (const auto& fault : faults_) add_name(letter.handler, name_of(fault));
        log(LogLevel::error, fmt::format("becomes a dead letter in {} after attempt {}",
                                         quote(plan_.route->dead_letters().address().name), letter.attempts));
        return {Fate::Kind::dead, dead_copy(attempt_.message, letter, succeeded_)};
    }

    Duration backoff_after(int attempt) const {
        try {
            return plan_.settings.backoff_after(attempt);
        } catch (...) {
            log(LogLevel::error,
                "gets the default wait, as the backoff function threw " + quote(describe(std::current_exception())));
            return plan_.settings.backoff;
        }
    }

    Fate retry() const {
        const auto attempt = attempt_.message.attempt();
        Duration wait{};
        for (const auto& [handler, outcome, exception, undecodable] : faults_) {
            const bool asked = outcome.kind() == Kind::retry_after;
            wait = std::max(wait, asked ? outcome.delay() : backoff_after(attempt));
        }
        const auto limit = plan_.settings.attempts == forever ? "" : fmt::format(" of {}", plan_.settings.attempts);
        log(any(Kind::error) ? LogLevel::warning : LogLevel::info,
            fmt::format("failed attempt {}{}, and will retry in {}", attempt, limit, format_duration(wait)));
        return wait_for(wait, holds_retries(plan_, capabilities_),
                        {next_attempt(attempt_.message), marks::due_after(now_, wait), succeeded_});
    }

    Fate postpone() const {
        const Duration wait = *attempt_.progress.due - now_;
        auto fate = wait_for(wait, holds_retries(plan_, capabilities_) || wait <= short_wait, attempt_.progress);
        fate.counted = false;
        return fate;
    }

    Fate wait_uncounted(Duration wait, bool hold) const {
        auto fate = wait_for(wait, hold || holds_retries(plan_, capabilities_),
                             {attempt_.message.attempt(), marks::due_after(now_, wait), succeeded_});
        fate.counted = false;
        return fate;
    }

    Fate wait_for(Duration wait, bool hold, const marks::Progress& progress) const {
        // The broker would take back a message held for longer than it allows, and its count of attempts with it.
        if (wait > capabilities_.max_hold && capabilities_.max_delay > 0s && !in_order()) hold = false;
        if (hold && wait > capabilities_.max_hold) {
            plan_.log->write(
                LogLevel::warning, plan_.name,
                fmt::format("a wait of {} will be cut short, because the broker takes a message back after {}",
                            format_duration(wait), format_duration(capabilities_.max_hold)));
        }
        return {hold ? Fate::Kind::hold : Fate::Kind::resend, retry_copy(attempt_.message, progress), wait,
                *progress.due};
    }

    Attempt& attempt_;
    const Plan& plan_;
    std::vector<Fault>& faults_;
    const driver::Capabilities& capabilities_;
    Timestamp now_;
    std::string succeeded_;
};

}  // namespace

Fate judge(Attempt& attempt, const driver::Capabilities& capabilities, Timestamp now) {
    return Verdict{attempt, capabilities, now}.reach();
}

}  // namespace millrace::detail
