#pragma once

// An attempt is judged once all its parts are closed: the run of its handlers, each Completion and each publish.

#include <millrace/outcome.hpp>

#include <memory>
#include <string_view>

#include "runtime/attempt.hpp"
#include "runtime/plan.hpp"
#include "runtime/station.hpp"

namespace millrace::detail {

inline void add_fault(Attempt& attempt, Fault fault) {
    attempt.eventful = true;
    attempt.station->change([&](Flow&) { attempt.faults.push_back(std::move(fault)); });
}

enum class Part : bool { completion, publish };

inline std::shared_ptr<Attempt> open_part(Attempt& attempt, Part part) {
    attempt.eventful.store(true, std::memory_order_relaxed);
    attempt.station->change([&](Flow&) {
        ++attempt.open;
        attempt.publishing += part == Part::publish ? 1 : 0;
    });
    return attempt.shared_from_this();
}

inline void close_part(const std::shared_ptr<Attempt>& attempt, Part part, Fault fault) {
    const auto ended = part == Part::completion ? attempt->station->clock().now() : Instant{};
    attempt->station->change([&](Flow& flow) {
        attempt->publishing -= part == Part::publish ? 1 : 0;
        attempt->ended = std::max(attempt->ended, ended);
        if (!fault.outcome.is_ok()) attempt->faults.push_back(std::move(fault));
        flow.close_part(attempt);
    });
}

/// What a publish's receipt means for the handler that made it.
inline Fault fault_of(std::size_t handler, const Error* error) {
    if (error == nullptr) return {handler, Outcome::ok()};
    return {handler, Outcome::error(error->what()), std::make_exception_ptr(*error)};
}

}  // namespace millrace::detail
