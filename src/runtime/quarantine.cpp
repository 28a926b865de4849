#include "runtime/quarantine.hpp"

#include <fmt/core.h>

#include <thread>

#include "core/text.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/solitude.hpp"
#include "runtime/station.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

// One crash is usually a kill from outside, and running its long jobs one at a time would stall the worker for nothing.
constexpr int crashes_to_isolate = 2;
constexpr int lone_crashes_to_convict = 3;

/// A count of the broker's that stands for one crash on some other host. It has innocent causes too, so it never
/// convicts.
constexpr std::uint32_t suspicious_deliveries = 5;

/// Some of the body goes in even where there is an id, in case a sender repeats its ids.
std::uint64_t hash_of_content(const driver::Record& record) {
    const std::hash<std::string_view> hash;
    std::uint64_t sum = hash(record.id) + 4 * record.body.size();
    const auto mix = [&](std::string_view text) { sum = sum * 31 + hash(text); };
    mix(record.id.empty() ? record.body : record.body.substr(0, 64));
    if (record.id.empty()) {
        mix(record.key);
        // Brokers keep their own counts in headers that start with x-.
        for (const auto& header : record.headers) {
            if (!header.name.starts_with("x-")) mix(header.value);
        }
    }
    return sum;
}

/// The time tells a record from one that had its place before the topic was made again.
std::uint64_t hash_of_place(const driver::Incoming& item) {
    constexpr std::uint64_t odd = 0x9E37'79B9'7F4A'7C15;
    const auto time = static_cast<std::uint64_t>(item.timestamp.time_since_epoch().count());
    return ((time * odd + item.token.lane) * odd + item.token.sequence) << 2U;
}

/// The same on each redelivery.
std::uint64_t fingerprint_of(const driver::Incoming& item) {
    return ((item.in_log ? hash_of_place(item) : hash_of_content(item.record)) | 2U) & ~CrashNote::alone;
}

/// Waits, though not for long, for the Completions that the handlers have left open. True if there are none.
bool await_deferred(Attempt& attempt) {
    const auto deadline = deadline_in(Solitude::patience);
    for (bool open = attempt.ever_deferred; open; std::this_thread::sleep_for(1ms)) {
        if (Clock{}.now() > deadline) return false;
        attempt.station->change([&](const Flow&) { open = attempt.open > 1; });
    }
    return true;
}

}  // namespace

Quarantine::Quarantine(std::string_view queue, int slots)
    : files_(queue),
      suspects_(files_.investigate()),
      any_suspects_(!suspects_.empty()),
      journal_(files_.open_journal(slots + noted_attempts)) {}

Quarantine::~Quarantine() {
    // A Completion may keep the journal for longer, but what it was for has been handed back by now.
    journal_->forget();
    for (const auto fingerprint : convicted_) files_.clear(fingerprint);
}

void Quarantine::dispatch(Attempt& attempt, const Clock& clock) {
    const auto fingerprint = fingerprint_of(attempt.item());
    const auto record = any_suspects_ ? record_of(fingerprint) : SuspectFiles::Record{};
    bool tried = true;
    const bool convicted = record.lone_crashes >= lone_crashes_to_convict;
    if (convicted) {
        skip_handlers(attempt,
                      Outcome::reject(fmt::format("the process crashed {} times while it ran this message alone",
                                                  record.lone_crashes)));
    } else if (record.crashes + (attempt.item().deliveries >= suspicious_deliveries ? 1 : 0) >= crashes_to_isolate) {
        tried = dispatch_alone(attempt, clock, fingerprint);
    } else {
        attempt.note.set(journal_, fingerprint);
        detail::dispatch(attempt, clock);
        tried = !attempt.ever_deferred && !attempt.gathered;
    }
    if (record.crashes > 0 && tried && !attempt.early) close_case(fingerprint, convicted);
}

SuspectFiles::Record Quarantine::record_of(std::uint64_t fingerprint) {
    const std::scoped_lock lock{mutex_};
    const auto found = suspects_.find(fingerprint);
    return found == suspects_.end() ? SuspectFiles::Record{} : found->second;
}

bool Quarantine::dispatch_alone(Attempt& attempt, const Clock& clock, std::uint64_t fingerprint) const {
    attempt.plan->log->write(LogLevel::warning, attempt.plan->name,
                             fmt::format("message {} was in hand at a crash, so other handlers wait while it runs",
                                         quote(attempt.message.id())));
    // The wait for the others is not the handler's, so it does not count toward the timeout.
    attempt.station->change([&](Flow&) { attempt.started = never; });
    const Solitude solitude{attempt.station->stopping()};
    attempt.station->change([&](Flow& flow) { flow.restart(attempt, clock.now()); });
    if (attempt.station->stopping().stop_requested()) {
        skip_handlers(attempt, Outcome::release());
        return false;
    }
    attempt.note.set(journal_, fingerprint | (solitude.gained() ? CrashNote::alone : 0));
    attempt.alone = true;
    detail::dispatch(attempt, clock);
    attempt.alone = false;
    const bool finished = solitude.gained() ? await_deferred(attempt) : !attempt.ever_deferred;
    attempt.note.share_process();
    return finished;
}

void Quarantine::close_case(std::uint64_t fingerprint, bool convicted) {
    const std::scoped_lock lock{mutex_};
    suspects_.erase(fingerprint);
    any_suspects_ = !suspects_.empty();
    // Another crash may come before its dead letter is stored, so a conviction stays on file until we stop.
    convicted ? convicted_.push_back(fingerprint) : files_.clear(fingerprint);
}

}  // namespace millrace::detail
