#pragma once

#include <millrace/json.hpp>
#include <millrace/sweep.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace millrace::admin {

/// What a search of dead letters shows, in bounded memory: the groups of all that it is given, and the newest few of
/// one group or of all. An id or reason that the page must send back is in hexadecimal, since it may be any bytes.
class Findings {
public:
    /// `reason` is that of a LetterGroup, or empty for all.
    explicit Findings(std::string reason) : chosen_{.reason = std::move(reason)} {}

    void add(const Message& letter);
    Json to_json() const;

private:
    Json groups() const;

    Filter chosen_;
    LetterSummary summary_;
    std::uint64_t found_ = 0, listed_ = 0;
    bool all_dated_ = true;
    std::multimap<Timestamp, Json> newest_;
};

}  // namespace millrace::admin
