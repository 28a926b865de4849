#include "runtime/settings.hpp"

#include <algorithm>
#include <cmath>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

void require(bool condition, const char* rule) {
    if (!condition) throw Error{ErrorCode::invalid_argument, rule};
}

Duration spacing_of(const Rate& rate) {
    if (!rate.count) return {};
    require(*rate.count >= 1 && rate.per > 0s, "rate needs a count of at least 1, in a time above 0");
    return (rate.per - 1ns) / *rate.count + 1ns;
}

}  // namespace

Settings::Settings(const HandleOptions& options, HandleKind kind, const std::optional<BatchOptions>& batching)
    : concurrency(options.concurrency.value_or(1)),
      ordered(options.ordered),
      attempts(options.retry.attempts.value_or(6)),
      backoff(options.retry.backoff.first.value_or(1s)),
      backoff_function(options.retry.backoff.function),
      factor(options.retry.factor.value_or(4)),
      max_backoff(
          options.retry.max_backoff.value_or(backoff_function ? Duration::max() : std::max<Duration>(10min, backoff))),
      hold(options.retry.hold.value_or(false)),
      timeout(options.timeout),
      prefetch(options.prefetch),
      on_failure(options.on_failure.value_or(OnFailure::retry)),
      unmatched(options.unmatched.value_or(kind == HandleKind::topic ? Unmatched::skip : Unmatched::dead_letter)),
      between_starts(spacing_of(options.rate)),
      batch_max(batching ? batching->max : 1),
      batch_wait(batching ? batching->wait : Duration{}) {
    require(concurrency >= 1 && concurrency <= 2000,
            "concurrency must be from 1 to 2000; for more messages at once, use context.defer()");
    require(attempts >= 1, "retry.attempts must be at least 1, which means no retry");
    require(backoff >= 0s, "retry.backoff must not be negative");
    require(factor >= 1, "retry.factor must be at least 1");
    require(max_backoff >= 0s, "retry.max_backoff must not be negative");
    require(timeout.value_or(1s) > 0s, "timeout must be above 0; leave it out for none");
    require(prefetch.value_or(1) >= 1, "prefetch must be at least 1; leave it out to follow the handler's pace");
    require(batch_max >= 1, "a batch's max must be at least 1");
    require(batch_wait >= 0s, "a batch's wait must not be negative");
    require(prefetch.value_or(batch_max) >= batch_max,
            "prefetch must be at least the batch's max, or no batch could fill");
}

Duration Settings::backoff_after(int attempt) const {
    if (backoff_function) return std::clamp<Duration>(backoff_function(attempt), 0s, max_backoff);
    if (backoff == 0s) return backoff;
    const double wait = static_cast<double>(backoff.count()) * std::pow(factor, attempt - 1);
    return wait < static_cast<double>(max_backoff.count()) ? Duration{std::llround(wait)} : max_backoff;
}

}  // namespace millrace::detail
