#include "exec/answer.hpp"

#include "core/text.hpp"

namespace millrace::child {
namespace {

using detail::JsonPath;
using detail::JsonView;

[[noreturn]] void refuse_line(const std::string& why) { throw Error{ErrorCode::undecodable, why}; }

std::optional<Outcome> outcome_of_word(std::string_view text) {
    if (text.size() > std::string_view{"reject"}.size()) return std::nullopt;
    const auto word = lower(text);
    if (word == "ok") return Outcome::ok();
    if (word == "error") return Outcome::error("the command answered error");
    if (word == "reject") return Outcome::reject("the command answered reject");
    return std::nullopt;
}

/// Null and false stand for a member that was left out.
std::optional<std::string> reason_in(JsonView value) {
    if (value.is_null() || (value.is_bool() && !detail::read_json<bool>(value))) return std::nullopt;
    return value.is_string() ? std::string{value.as_string()} : value.is_bool() ? "" : value.dump();
}

Duration delay_in(JsonView value) {
    constexpr double longest_seconds = 1e9;
    try {
        if (value.is_string()) return parse_duration(value.as_string());
        const auto seconds = detail::read_json<double>(value);
        if (seconds >= 0 && seconds <= longest_seconds) {
            return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
        }
    } catch (const Error&) {
        // Its text would repeat the value.
    }
    refuse_line(R"(retry_after is neither seconds nor a time such as "5s")");
}

/// The members of an object.
struct Said {
    Answer answer;
    std::optional<std::string> error, reject;
    std::optional<Duration> retry_after;
    bool ok = true;

    void take(std::string_view name, JsonView value) {
        if (name == "error") {
            error = reason_in(value);
        } else if (name == "reject") {
            reject = reason_in(value);
        } else if (name == "retry_after") {
            if (!value.is_null()) retry_after = delay_in(value);
        } else if (name == "reply") {
            answer.reply = detail::read_json<Json>(value);
        } else if (name == "id") {
            if (!value.is_null() && !value.is_string()) refuse_line("id is not a string");
            answer.id = value.is_null() ? "" : value.as_string();
        } else if (name == "ok") {
            if (!value.is_bool()) refuse_line("ok is neither true nor false");
            ok = detail::read_json<bool>(value);
        } else {
            refuse_line("it has a member other than ok, error, reject, retry_after, reply and id");
        }
    }

    Outcome outcome() const {
        if (reject) return Outcome::reject(*reject);
        if (retry_after) return Outcome::retry_after(*retry_after);
        return error || !ok ? Outcome::error(error.value_or("")) : Outcome::ok();
    }
};

Answer answer_in(JsonView value) {
    if (value.is_string()) {
        if (auto outcome = outcome_of_word(value.as_string())) return {std::move(*outcome)};
    }
    if (!value.is_object()) refuse_line("it is not ok, error, reject or an object");
    Said said;
    detail::read_entries(
        value, &said,
        [](void* to, std::string_view name, JsonView member, const JsonPath&) {
            static_cast<Said*>(to)->take(name, member);
        },
        JsonPath::reading());
    said.answer.outcome = said.outcome();
    return std::move(said.answer);
}

}  // namespace

Answer Answer::parse(std::string_view line) {
    line = trim(without_line_marks(line));
    if (line.empty()) return {.blank = true};
    if (line == "{}") return {};
    if (auto outcome = outcome_of_word(line)) return {std::move(*outcome)};

    std::optional<detail::ScratchJson> document;
    try {
        document.emplace(line);
    } catch (const Error&) {
        refuse_line("it is not ok, error, reject or JSON");
    }
    if (!document->root().is_array()) return answer_in(document->root());
    Answer list;
    detail::read_elements(
        document->root(), &list,
        [](void* to, std::size_t, JsonView member, const JsonPath&) {
            static_cast<Answer*>(to)->members.push_back(answer_in(member));
        },
        JsonPath::reading());
    if (list.members.empty()) refuse_line("it is an empty list");
    return list;
}

Outcome Answer::conclude(const detail::Turn& turn) const {
    if (!reply || !outcome.is_ok()) return outcome;
    try {
        reply->is_string() ? turn.reply(reply->as<std::string>()) : turn.reply(*reply);
        return outcome;
    } catch (const Error& error) {
        return Outcome::error(error.what());
    }
}

}  // namespace millrace::child
