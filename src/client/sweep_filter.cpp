#include <millrace/sweep.hpp>

#include <algorithm>
#include <tuple>

#include "client/sweep_pass.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"

namespace millrace {
namespace {

constexpr std::size_t max_groups = 1000;
constexpr std::size_t max_group_text = 200;

/// The reason of the group that takes the letters for which there is no room.
constexpr std::string_view other_reasons = "(other reasons)";

bool occurs_in(std::string_view text, std::string_view wanted) {
    const auto folded = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    return !std::ranges::search(text, wanted, {}, folded, folded).empty();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A reason with `#` for each number, be it decimal, hexadecimal or a UUID.
std::string pattern_of(std::string_view reason) {
    std::string pattern;
    while (!reason.empty() && pattern.size() <= max_group_text) {
        const auto run = reason.substr(0, reason.find_first_not_of("0123456789abcdefABCDEF-"));
        if (run.size() >= 8 && std::ranges::any_of(run, is_digit)) {
            pattern += '#';
            reason.remove_prefix(run.size());
            continue;
        }
        const auto plain = reason.substr(0, std::max<std::size_t>(run.size(), 1));
        for (const char c : plain) {
            if (!is_digit(c)) {
                pattern += c;
            } else if (!pattern.ends_with('#')) {
                pattern += '#';
            }
        }
        reason.remove_prefix(plain.size());
    }
    return std::string{clip(pattern, max_group_text)};
}

std::optional<Timestamp> time_of(const Message& message) {
    const auto failed = marks::parse_time(message.header(marks::failed_at).value_or(""));
    return failed ? failed : message.timestamp();
}

}  // namespace

bool detail::is_empty(const Filter& filter) {
    return filter.match.empty() && !filter.since && !filter.until && filter.handler.empty() && filter.reason.empty() &&
           filter.ids.empty();
}

bool Filter::passes(const Message& message) const {
    const auto why = [&] { return message.header(marks::reason).value_or(""); };
    if (!ids.empty() && std::ranges::find(ids, message.id()) == ids.end()) return false;
    if (since || until) {
        const auto time = time_of(message);
        if (!time || time < since || (until && time > until)) return false;
    }
    if (!handler.empty()) {
        const std::string_view wanted = handler, all = message.header(marks::handler).value_or("");
        const auto failed = split(all, ',');
        if (all != wanted && std::ranges::find(failed, wanted) == failed.end()) return false;
    }
    if (!reason.empty() && pattern_of(why()) != reason) return false;
    return match.empty() || occurs_in(why(), match) || occurs_in(message.body(), match);
}

void LetterSummary::add(const Message& letter) {
    std::pair key{std::string{clip(letter.header(marks::handler).value_or(""), max_group_text)},
                  pattern_of(letter.header(marks::reason).value_or(""))};
    if (groups_.size() >= max_groups && !groups_.contains(key)) key = {"", std::string{other_reasons}};
    const auto time = time_of(letter).value_or(Timestamp{});
    auto& group = groups_[key];
    if (group.count++ == 0) group = {key.first, key.second, 1, time, time};
    group.first = std::min(group.first, time);
    group.last = std::max(group.last, time);
}

std::vector<LetterGroup> LetterSummary::groups() const {
    std::vector<LetterGroup> all;
    all.reserve(groups_.size());
    for (const auto& [key, group] : groups_) all.push_back(group);
    std::ranges::sort(all, [](const LetterGroup& a, const LetterGroup& b) {
        return std::tie(b.count, a.handler, a.reason) < std::tie(a.count, b.handler, b.reason);
    });
    return all;
}

}  // namespace millrace
