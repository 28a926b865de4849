#include "app/brokers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "app/drivers.hpp"
#include "core/environment.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr std::string_view variable_start = "MILLRACE_";
constexpr std::string_view variable_end = "_URL";
constexpr const char* app_variable = "MILLRACE_URL";

std::string variable_for(std::string_view handle) {
    return fmt::format("{}{}{}", variable_start, as_variable(handle), variable_end);
}

std::optional<std::string> url_in(const std::string& variable) {
    auto url = environment(variable.c_str());
    if (url && trim(*url).empty()) refuse(fmt::format("{} is empty; give it a URL, or unset it", printable(variable)));
    return url;
}

}  // namespace

Brokers::Brokers(const AppOptions& options, std::shared_ptr<Log> log)
    : app_url_(options.defaults.url.empty() ? options.url : options.defaults.url),
      require_url_(options.require_url),
      token_(options.token),
      log_(std::move(log)) {}

std::optional<Brokers::Choice> Brokers::choose(const std::string& handle, const std::string& own_url) const {
    if (!own_url.empty()) return Choice{fmt::format("the url of handle {}", quote(handle)), own_url};
    if (const auto url = url_in(variable_for(handle))) return Choice{variable_for(handle), *url};
    if (!app_url_.empty()) return Choice{"the app's url", app_url_};
    for (const char* variable : {app_variable, "AMQP_URL"}) {
        if (const auto url = url_in(variable)) return Choice{variable, *url};
    }
    return std::nullopt;
}

Brokers::Choice Brokers::fall_back(const std::string& handle) const {
    const bool in_container = environment("KUBERNETES_SERVICE_HOST") || environment("ECS_CONTAINER_METADATA_URI_V4") ||
                              environment("ECS_CONTAINER_METADATA_URI");
    if (require_url_ || in_container) {
        refuse(fmt::format("handle {} has no URL, and {}; set {} or {}", quote(handle),
                           require_url_ ? "this app requires one" : "a queue file would vanish with this container",
                           app_variable, variable_for(handle)));
    }
    return {"the default URL", "sqlite:millrace.db"};
}

std::shared_ptr<Connection> Brokers::connection_for(const std::string& handle, const std::string& own_url,
                                                    std::shared_ptr<Connection> given) {
    std::unique_lock lock{mutex_};
    if (substitute_) return substitute_(!own_url.empty() ? own_url : given ? given->url() : app_url_);

    bool announce = false;
    if (!own_url.empty() || !given) {
        const auto chosen = choose(handle, own_url);
        const auto [source, url] = chosen ? *chosen : fall_back(handle);
        auto& shared = by_url_[url];
        announce = !chosen && !shared;
        try {
            if (!shared) shared = make_connection(url, token_);
        } catch (const Error& error) {
            throw error.with_context(source);
        }
        given = shared;
    }
    if (std::ranges::find(used_, given) == used_.end()) used_.push_back(given);
    lock.unlock();
    if (announce) {
        log_->write(LogLevel::warning, "",
                    fmt::format("{} is not set, so messages are kept in the file {}", app_variable,
                                std::filesystem::absolute("millrace.db").string()));
    }
    return given;
}

void Brokers::substitute(Substitute substitute) {
    const std::scoped_lock lock{mutex_};
    substitute_ = std::move(substitute);
}

bool Brokers::substituted() const {
    const std::scoped_lock lock{mutex_};
    return substitute_ != nullptr;
}

void Brokers::check_environment(const std::vector<std::string_view>& handles) {
    std::vector<std::string> known{app_variable};
    for (const auto handle : handles) known.push_back(variable_for(handle));
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view assignment = *entry;
        const std::string variable{assignment.substr(0, assignment.find('='))};
        if (!variable.starts_with(variable_start) || !variable.ends_with(variable_end)) continue;
        const auto matches = std::ranges::count(known, variable);
        if (matches == 0) refuse(unknown_choice("URL variable", variable, {known.begin(), known.end()}));
        if (matches > 1) refuse(fmt::format("{} matches more than one handle; rename one of them", variable));
        url_in(variable);
    }
}

void Brokers::finish_publishing(Deadline deadline) {
    std::unique_lock lock{mutex_};
    const auto used = used_;
    lock.unlock();
    for (const auto& connection : used) connection->finish_publishing(deadline);
}

}  // namespace millrace::detail
