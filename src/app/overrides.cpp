#include "app/overrides.hpp"

#include <millrace/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

/// The one list of a handle's options: it calls `visit(name, field...)` with that field of each argument.
template <class Visit, class... Options>
void for_each_option(Visit visit, Options&... options) {
    visit("url", options.url...);
    visit("destination", options.destination...);
    visit("group", options.group...);
    visit("concurrency", options.concurrency...);
    visit("ordered", options.ordered...);
    visit("retry.attempts", options.retry.attempts...);
    visit("retry.backoff", options.retry.backoff...);
    visit("retry.factor", options.retry.factor...);
    visit("retry.max_backoff", options.retry.max_backoff...);
    visit("retry.hold", options.retry.hold...);
    visit("timeout", options.timeout...);
    visit("prefetch", options.prefetch...);
    visit("on_failure", options.on_failure...);
    visit("dead_letter", options.dead_letter...);
    visit("unmatched", options.unmatched...);
    visit("events", options.events...);
    visit("bindings", options.bindings...);
    visit("start_from", options.start_from...);
    visit("rate", options.rate...);
}

/// Option names and their values are read in any case, with - for _.
std::string normal(std::string_view text) {
    auto word = lower(trim(text));
    std::ranges::replace(word, '-', '_');
    return word;
}

template <class T>
T one_of(std::string_view text, std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const auto& [name, value] : choices) {
        if (name == normal(text)) return value;
    }
    refuse(unknown_choice("value", text, keys_of(choices)));
}

template <class Number>
Number number(std::string_view text, std::string_view kind) {
    const auto value = parse_number<Number>(trim(text));
    if (!value) refuse(fmt::format("{} is not {}", quote(text), kind));
    return *value;
}

void read(std::string& field, std::string_view text) {
    if (trim(text).empty()) refuse("it needs a value");
    field = trim(text);
}

void read(Names& field, std::string_view text) {
    field.clear();
    for (const auto name : split(text, ',')) field.emplace_back(trim(name));
}

void read(std::optional<int>& field, std::string_view text) {
    field = normal(text) == "forever" ? forever : number<int>(text, "a whole number");
}

void read(std::optional<double>& field, std::string_view text) { field = number<double>(text, "a number"); }
void read(std::optional<Duration>& field, std::string_view text) { field = parse_duration(text); }
void read(Backoff& field, std::string_view text) { field = parse_duration(text); }
void read(std::optional<bool>& field, std::string_view text) { field = parse_bool("it", text); }

/// "100", "100/s" or "5/10m".
void read(Rate& field, std::string_view text) {
    const auto slash = text.find('/');
    const auto per = slash == npos ? "s" : lower(trim(text.substr(slash + 1)));
    field = {number<int>(text.substr(0, slash), "a whole number"),
             parse_duration(per.find_first_of("0123456789") == npos ? '1' + per : per)};
}

void read(std::optional<OnFailure>& field, std::string_view text) {
    field = one_of<OnFailure>(
        text, {{"retry", OnFailure::retry}, {"stop", OnFailure::stop}, {"block_key", OnFailure::block_key}});
}

void read(std::optional<Unmatched>& field, std::string_view text) {
    field = one_of<Unmatched>(text, {{"skip", Unmatched::skip}, {"dead_letter", Unmatched::dead_letter}});
}

void read(std::optional<StartFrom>& field, std::string_view text) {
    field = one_of<StartFrom>(text, {{"oldest", StartFrom::oldest}, {"newest", StartFrom::newest}});
}

void read(std::optional<EventFormat>& field, std::string_view text) {
    field = one_of<EventFormat>(text, {{"envelope", EventFormat::envelope()}, {"header", EventFormat::header()}});
}

}  // namespace

HandleOptions with_defaults(HandleOptions options, const HandleOptions& defaults) {
    for_each_option(
        []<class Field>(std::string_view, Field& field, const Field& fallback) {
            if constexpr (requires { field.empty(); }) {
                if (field.empty()) field = fallback;
            } else if (!field) {
                field = fallback;
            }
        },
        options, defaults);
    return options;
}

void set_option(HandleOptions& options, std::string_view name, std::string_view value) {
    const auto wanted = normal(name);
    std::vector<std::string_view> known;
    bool found = false;
    for_each_option(
        [&](std::string_view option, auto& field) {
            known.push_back(option);
            if (option != wanted && option != "retry." + wanted) return;
            found = true;
            read(field, value);
        },
        options);
    if (!found) refuse(unknown_choice("option", name, known));
}

}  // namespace millrace::detail
