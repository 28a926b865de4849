#pragma once

#include <millrace/options.hpp>

#include <optional>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// How a handle is consumed: its options, checked and with every default filled in.
struct Settings {
    /// Throws an Error that names the option at fault.
    Settings(const HandleOptions& options, HandleKind kind);

    /// The wait after attempt number `attempt` has failed.
    Duration backoff_after(int attempt) const;

    bool is_ordered(const driver::Capabilities& capabilities) const {
        return ordered.value_or(capabilities.order == driver::Order::native);
    }

    int concurrency;
    std::optional<bool> ordered;  ///< Empty leaves it to the broker.
    int attempts;
    Duration backoff;
    double factor;
    Duration max_backoff;
    bool hold;
    std::optional<Duration> timeout;
    std::optional<int> prefetch;
    OnFailure on_failure;
    Unmatched unmatched;
};

}  // namespace millrace::detail
