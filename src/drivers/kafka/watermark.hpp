#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::kafka {

/// The offsets from `first` up to, but not including, `end`.
struct Range {
    std::int64_t first = 0, end = 0;

    friend bool operator==(const Range&, const Range&) = default;
};

/// How far a group has got in one partition: what a commit records.
struct Place {
    std::int64_t offset = 0;        ///< Everything before it is finished.
    std::vector<Range> finished{};  ///< What is finished beyond it: ascending, and not touching.

    /// `finished`, for a commit's metadata. What does not fit is left out, and would only be handled again.
    std::string note() const;

    /// A note that is not ours, or was written for another offset, says nothing.
    static Place read(std::int64_t offset, std::string_view note);

    /// How many of the offsets in `log` are not finished.
    std::int64_t lag(Range log) const;

    friend bool operator==(const Place&, const Place&) = default;
};

/// By partition.
using Places = std::map<std::int32_t, Place>;

/// Tracks one partition's records, which finish in any order, so that a commit never passes one that has not.
/// Offsets that never arrive, such as those of compacted records and transaction markers, hold nothing back.
class Watermark {
public:
    explicit Watermark(const Place& start)
        : next_(start.offset), ahead_(start.finished.begin(), start.finished.end()) {}

    /// A record has arrived, at `next()` or later. False if it was finished before we started.
    bool admit(std::int64_t offset);

    /// No record before `offset` is still to arrive.
    void reach(std::int64_t offset);

    /// Does nothing unless the offset is open.
    void finish(std::int64_t offset);

    /// It is no longer open, but will never be finished, so no commit passes it. Does nothing unless it is open.
    void keep(std::int64_t offset);

    /// Whether it was admitted, and is neither finished nor kept.
    bool is_open(std::int64_t offset) const;

    std::int64_t next() const { return next_; }
    Place place() const;

private:
    std::deque<Range> open_, kept_;  // Ascending.
    std::int64_t next_;
    std::deque<Range> ahead_;  // What an earlier reader finished, from `next_` on.
};

}  // namespace millrace::kafka
