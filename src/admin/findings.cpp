#include "admin/findings.hpp"

#include <algorithm>
#include <ranges>

#include "core/digits.hpp"
#include "core/text.hpp"

namespace millrace::admin {
namespace {

constexpr std::size_t max_letters = 100, max_headers = 64, max_handlers = 8;
constexpr std::size_t max_body = 16 * 1024, max_reason = 4096, max_field = 256;

std::string excerpt(std::string_view bytes, std::size_t most = max_field) {
    return legible(clip(bytes, most)) + (bytes.size() > most ? "…" : "");
}

/// Milliseconds since 1970, or null if it is not known.
Json json_of(Timestamp time) { return time == Timestamp{} ? Json{} : Json{time.time_since_epoch().count()}; }

Json headers_of(const Message& letter) {
    auto pairs = Json::array();
    const auto headers = letter.headers();
    for (const auto& [name, value] : headers | std::views::take(max_headers)) {
        pairs.push_back(Json::array({excerpt(name), excerpt(value)}));
    }
    if (headers.size() > max_headers) {
        pairs.push_back(Json::array({"…", fmt::format("and {} more", headers.size() - max_headers)}));
    }
    return pairs;
}

Json json_of(const Message& letter, const DeadLetter& why, Timestamp time) {
    const auto body = clip(letter.body(), max_body);
    return Json::object({{"id", excerpt(letter.id())},
                         {"hexId", letter.id().size() <= max_field ? to_hex(letter.id()) : ""},
                         {"time", json_of(time)},
                         {"reason", excerpt(why.reason, max_reason)},
                         {"handler", excerpt(why.handler)},
                         {"origin", excerpt(why.origin)},
                         {"attempts", why.attempts},
                         {"key", excerpt(letter.key())},
                         {"contentType", excerpt(letter.content_type())},
                         {"headers", headers_of(letter)},
                         {"body", legible(body)},
                         {"bytes", letter.body().size()},
                         {"binary", !is_utf8(body)},
                         {"cut", body.size() < letter.body().size()}});
}

}  // namespace

void Findings::add(const Message& letter) {
    ++found_;
    summary_.add(letter);
    if (!chosen_.passes(letter)) return;
    ++listed_;
    const auto why = letter.dead_letter().value_or(DeadLetter{});
    const auto time = why.time != Timestamp{} ? why.time : letter.timestamp().value_or(Timestamp{});
    all_dated_ = all_dated_ && time != Timestamp{};
    if (newest_.size() == max_letters) {
        if (time <= newest_.begin()->first) return;
        newest_.erase(newest_.begin());
    }
    // Not the Message itself, which would keep its whole batch in memory.
    newest_.emplace(time, json_of(letter, why, time));
}

// One for each reason, whatever the handler, because that is what a Filter can pick out exactly.
Json Findings::groups() const {
    std::map<std::string, LetterGroup> by_reason;
    std::map<std::string, std::vector<std::string>> handlers;
    for (const auto& group : summary_.groups()) {
        auto& merged = by_reason[group.reason];
        merged.reason = group.reason;
        merged.count += group.count;
        merged.last = std::max(merged.last, group.last);
        auto& names = handlers[group.reason];
        if (!group.handler.empty() && names.size() < max_handlers) names.push_back(legible(group.handler));
    }
    auto all = Json::array();
    for (const auto& [reason, group] : by_reason) {
        all.push_back(Json::object({{"reason", legible(reason)},
                                    {"hexReason", to_hex(reason)},
                                    {"handlers", handlers[reason]},
                                    {"count", group.count},
                                    {"last", json_of(group.last)}}));
    }
    return all;
}

Json Findings::to_json() const {
    auto letters = Json::array();
    for (const auto& letter : newest_ | std::views::reverse) letters.push_back(letter.second);
    return Json::object({{"found", found_},
                         {"listed", listed_},
                         {"until", all_dated_ && !newest_.empty() ? json_of(newest_.rbegin()->first) : Json{}},
                         {"groups", groups()},
                         {"letters", std::move(letters)}});
}

}  // namespace millrace::admin
