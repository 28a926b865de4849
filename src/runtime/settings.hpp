#pragma once

#include <millrace/options.hpp>

#include <functional>
#include <optional>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// How a handle is consumed: its options, checked and with every default filled in.
struct Settings {
    /// Throws an Error that names the option at fault.
    Settings(const HandleOptions& options, HandleKind kind, const std::optional<BatchOptions>& batching);

    /// The wait after attempt number `attempt` has failed. Throws what the user's function does.
    Duration backoff_after(int attempt) const;

    bool is_ordered(const driver::Capabilities& capabilities) const {
        return ordered.value_or(capabilities.order == driver::Order::native);
    }

    int concurrency;
    std::optional<bool> ordered;  ///< Empty leaves it to the broker.
    int attempts;
    Duration backoff;
    std::function<Duration(int)> backoff_function;
    double factor;
    Duration max_backoff;
    bool hold;
    std::optional<Duration> timeout;
    std::optional<int> prefetch;
    OnFailure on_failure;
    Unmatched unmatched;
    Duration between_starts;  ///< Zero where there is no rate.
    int batch_max;            ///< 1 where there is no batch handler.
    Duration batch_wait;
};

}  // namespace millrace::detail
