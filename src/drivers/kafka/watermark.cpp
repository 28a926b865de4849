#include "drivers/kafka/watermark.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace millrace::kafka {
namespace {

constexpr std::string_view note_mark = "millrace";

/// Brokers allow 4096 bytes by default.
constexpr std::size_t longest_note = 4000;

/// The first range that ends after `offset`. Work mostly finishes in order, so that is mostly the front one.
auto range_for(auto& ranges, std::int64_t offset) {
    if (ranges.empty() || offset < ranges.front().end) return ranges.begin();
    return std::ranges::upper_bound(ranges, offset, {}, &Range::end);
}

}  // namespace

std::string Place::note() const {
    if (finished.empty()) return {};
    auto text = std::string{note_mark} + ' ' + std::to_string(offset);
    auto at = offset;
    for (const auto& [first, end] : finished) {
        const auto step = ' ' + std::to_string(first - at) + ' ' + std::to_string(end - first);
        if (text.size() + step.size() > longest_note) break;
        text += step;
        at = end;
    }
    return text;
}

Place Place::read(std::int64_t offset, std::string_view note) {
    const auto words = split(note, ' ');
    if (words.empty() || words.size() % 2 != 0 || words[0] != note_mark ||
        parse_number<std::int64_t>(words[1]) != offset) {
        return {offset};
    }
    Place place{offset};
    auto at = offset;
    for (std::size_t i = 2; i < words.size(); i += 2) {
        const auto open = parse_number<std::int64_t>(words[i]).value_or(0);
        const auto done = parse_number<std::int64_t>(words[i + 1]).value_or(0);
        Range range;
        if (open < 1 || done < 1 || __builtin_add_overflow(at, open, &range.first) ||
            __builtin_add_overflow(range.first, done, &range.end)) {
            return {offset};
        }
        place.finished.push_back(range);
        at = range.end;
    }
    return place;
}

std::int64_t Place::lag(Range log) const {
    const auto within = [&](Range range) {
        return std::max<std::int64_t>(std::min(range.end, log.end) - std::max(range.first, log.first), 0);
    };
    auto count = within({offset, log.end});
    for (const auto& range : finished) count -= within(range);
    return count;
}

bool Watermark::admit(std::int64_t offset) {
    if (!ahead_.empty()) reach(offset);
    next_ = offset + 1;
    if (!ahead_.empty() && ahead_.front().first <= offset) return false;
    if (!open_.empty() && open_.back().end == offset) {
        ++open_.back().end;
    } else {
        open_.push_back({offset, offset + 1});
    }
    return true;
}

void Watermark::reach(std::int64_t offset) {
    next_ = std::max(next_, offset);
    while (!ahead_.empty() && ahead_.front().end <= next_) ahead_.pop_front();
}

void Watermark::finish(std::int64_t offset) {
    const auto range = range_for(open_, offset);
    if (range == open_.end() || offset < range->first) return;
    const Range before{range->first, offset};
    range->first = offset + 1;
    if (range->first < range->end) {
        if (before.first < before.end) open_.insert(range, before);
    } else if (before.first < before.end) {
        *range = before;
    } else {
        open_.erase(range);
    }
}

void Watermark::keep(std::int64_t offset) {
    if (!is_open(offset)) return;
    finish(offset);
    auto range = range_for(kept_, offset);
    if (range != kept_.end() && range->first == offset + 1) {
        range->first = offset;
    } else {
        range = kept_.insert(range, {offset, offset + 1});
    }
    if (range == kept_.begin() || std::prev(range)->end != offset) return;
    std::prev(range)->end = range->end;
    kept_.erase(range);
}

bool Watermark::is_open(std::int64_t offset) const {
    const auto range = range_for(open_, offset);
    return range != open_.end() && range->first <= offset;
}

Place Watermark::place() const {
    std::vector<Range> unfinished;
    std::ranges::merge(open_, kept_, std::back_inserter(unfinished), {}, &Range::first, &Range::first);
    Place place{unfinished.empty() ? next_ : unfinished.front().first};
    const auto add = [&place](Range range) {
        if (range.first >= range.end) return;
        auto& reached = place.finished.empty() ? place.offset : place.finished.back().end;
        if (range.first > reached) {
            place.finished.push_back(range);
        } else {
            reached = std::max(reached, range.end);
        }
    };
    for (std::size_t i = 0; i < unfinished.size(); ++i)
        add({unfinished[i].end, i + 1 < unfinished.size() ? unfinished[i + 1].first : next_});
    for (const auto& range : ahead_) add(range);
    return place;
}

}  // namespace millrace::kafka
