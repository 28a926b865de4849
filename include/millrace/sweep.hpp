#pragma once

// Going once through a queue: to look at, remove, move or replay what it holds.

#include <millrace/error.hpp>
#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace millrace {

/// Which messages are meant. One must pass every test that is given.
struct MILLRACE_API Filter {
    Text match{};  ///< Occurs in the body or a dead letter's reason, in any ASCII letter case.
    std::optional<Timestamp> since{}, until{};  ///< When a dead letter failed, or another message was published.
    Text handler{};                             ///< One of the handlers that failed.
    Text reason{};                              ///< The reason of a `LetterGroup`.
    Names ids{};

    bool passes(const Message& message) const;
};

struct SweepProgress {
    std::uint64_t seen = 0;
    std::uint64_t done = 0;  ///< Those that passed the filter, and have been dealt with.
};

struct SweepOptions {
    Filter filter{};
    std::optional<std::uint64_t> count{};  ///< End once this many are done.
    Rate rate{};
    bool force = false;      ///< Go on even where looking counts toward a delivery limit of the broker's.
    bool follow = false;     ///< For a move: also take what comes later, through any outage, until `stop`.
    std::stop_token stop{};  ///< Ends it early, with nothing lost or repeated.
    /// Called several times a second, on the caller's thread. Under `follow` it also gets each error that is retried.
    std::function<void(const SweepProgress&, const Error*)> progress{};
};

/// Dead letters with the same handlers, and reasons that differ only in their numbers.
struct LetterGroup {
    std::string handler{}, reason{};
    std::uint64_t count = 0;
    Timestamp first{}, last{};
};

/// Counts dead letters by handler and reason, in bounded memory.
class MILLRACE_API LetterSummary {
public:
    void add(const Message& letter);

    /// The largest first.
    std::vector<LetterGroup> groups() const;

private:
    std::map<std::pair<std::string, std::string>, LetterGroup> groups_;
};

}  // namespace millrace
