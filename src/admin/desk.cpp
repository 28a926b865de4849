#include "admin/desk.hpp"

#include "admin/findings.hpp"
#include "admin/page.hpp"
#include "client/count.hpp"
#include "client/endpoint.hpp"
#include "core/access.hpp"
#include "core/digits.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::admin {
namespace {

std::string bytes_in(std::string_view hex) {
    auto bytes = from_hex(hex);
    if (!bytes) refuse("an id or reason is not hexadecimal");
    return std::move(*bytes);
}

/// Shorter than a one-off call's, so that the page soon shows an outage, and Ctrl-C need not wait one out.
constexpr auto console_patience = std::chrono::seconds{3};

/// Which letters the page means. `reason` and `ids` are in hexadecimal, and times in milliseconds since 1970.
struct Choice {
    std::size_t queue = 0;
    std::string match, reason;
    std::optional<std::vector<std::string>> ids;
    std::optional<std::int64_t> since, until;
    std::optional<std::uint64_t> count;

    Filter filter() const {
        const auto time = [](auto ms) {
            return ms ? std::optional{Timestamp{Timestamp::duration{*ms}}} : std::nullopt;
        };
        Filter filter{.match = match, .since = time(since), .until = time(until), .reason = bytes_in(reason)};
        if (!ids) return filter;
        if (ids->empty()) refuse("no letter is chosen");
        for (const auto& id : *ids) filter.ids.push_back(bytes_in(id));
        return filter;
    }
};
MILLRACE_FIELDS(Choice, queue, match, reason, ids, since, until, count)

Response json_response(const Json& json) { return {.body = json.dump(), .content_type = "application/json"}; }

Response file_response(std::string_view name) {
    const auto file = page_file(name);
    if (!file) return {Status::not_found, "there is no such page\n"};
    const auto* type = name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                       : name.ends_with(".css") ? "text/css; charset=utf-8"
                       : name.ends_with(".svg") ? "image/svg+xml"
                                                : "text/html; charset=utf-8";
    return {.body = std::string{*file}, .content_type = type};
}

const detail::Route& route_of(const Handle& handle) { return *detail::Access::endpoint(handle)->route(); }

Json search(const Queue& letters, SweepOptions options) {
    // The other reasons are still counted, so that the page can offer them.
    Findings findings{std::exchange(options.filter.reason, {})};
    letters.browse([&](const Message& letter) { findings.add(letter); }, options);
    return findings.to_json();
}

}  // namespace

Desk::Desk(const std::vector<Handle>& handles, bool force)
    : handles_(handles), force_(force), census_(handles.size(), [this](std::size_t queue) {
          return detail::count(route_of(handles_[queue]), deadline_in(console_patience));
      }) {
    if (handles.empty()) refuse("a console needs a queue to show");
    for (const auto& handle : handles) dead_letters_.push_back(handle.dead_letters());
}

Response Desk::answer(std::string_view method, std::string_view path, std::string_view body) {
    constexpr std::string_view tasks = "tasks/";
    if (path.starts_with(tasks)) return task(method, parse_number<std::uint64_t>(path.substr(tasks.size())));
    if (path == "search" || path == "replay" || path == "purge") {
        try {
            return method == "POST" ? sweep(path, body) : wrong_method("POST");
        } catch (const Error& error) {
            return {Status::bad_request, printable(error.what()) + '\n'};
        }
    }
    if (method != "GET") return wrong_method("GET, HEAD");
    return path == "queues" ? json_response(queues()) : file_response(path.empty() ? "index.html" : path);
}

Json Desk::queues() {
    const auto counts = census_.look();
    auto all = Json::array();
    for (std::size_t i = 0; i < counts.size(); ++i) {
        const auto& [stats, time, error] = counts[i];
        using Milliseconds = std::chrono::duration<double, std::milli>;
        all.push_back(Json::object({{"name", legible(handles_[i].name())},
                                    {"deadName", legible(dead_letters_[i].name())},
                                    {"broker", legible(route_of(handles_[i]).connection->redacted_url())},
                                    {"time", time ? Json{Milliseconds{*time - began_}.count()} : Json{}},
                                    {"error", error},
                                    {"ready", stats.ready},
                                    {"inFlight", stats.in_flight},
                                    {"delayed", stats.delayed},
                                    {"dead", stats.dead}}));
    }
    return all;
}

Response Desk::sweep(std::string_view verb, std::string_view body) {
    const auto choice = from_json<Choice>(body);
    const bool looks = verb == "search", replays = verb == "replay";
    if (choice.queue >= handles_.size()) refuse("there is no such queue");
    if (!looks && !choice.count) refuse("a replay or purge needs the count that was agreed to");
    auto work = [this, looks, replays, choice, filter = choice.filter()](SweepOptions options) {
        options.filter = filter;
        options.count = choice.count;
        options.force = force_;
        const auto& letters = dead_letters_[choice.queue];
        if (looks) return search(letters, std::move(options));
        return Json{replays ? handles_[choice.queue].replay(options) : letters.purge(options)};
    };
    const auto number = tasks_.start(looks ? Tasks::Kind::look : Tasks::Kind::change, std::move(work));
    if (!number) return {Status::conflict, "a replay or purge is under way; try again when it has ended\n"};
    return task("GET", number);
}

Response Desk::task(std::string_view method, std::optional<std::uint64_t> number) {
    if (method != "GET" && method != "DELETE") return wrong_method("GET, HEAD, DELETE");
    if (number && method == "DELETE") tasks_.stop(*number);
    const auto report = number ? tasks_.report(*number) : std::nullopt;
    return report ? json_response(*report) : Response{Status::not_found, "later requests have taken its place\n"};
}

}  // namespace millrace::admin
