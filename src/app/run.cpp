// What a program gets from `App::run`: flags, roles, signals and the exit code.

#include <millrace/app.hpp>

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>

#include "app/flags.hpp"
#include "app/launch.hpp"
#include "app/selection.hpp"
#include "app/signals.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/process.hpp"

namespace millrace {
namespace {

using namespace std::chrono_literals;

constexpr auto signal_check = 25ms;

std::string what_is_left(const Health& health) {
    std::string text;
    for (const auto& handle : health.handles) {
        if (handle.in_flight == 0) continue;
        text += fmt::format("{} has {} unfinished, ", quote(handle.name), handle.in_flight);
    }
    return text.empty() ? "no message is unfinished, but the last acks and publishes may be unconfirmed"
                        : text + "which go back to their queues";
}

/// Ends the process whatever its threads are doing. Even the logger and stdout get only a moment.
[[noreturn]] void exit_now(Log& log, std::string_view why, const Health& health) {
    detail::CrashJournal::forget_all();
    const auto flushed = std::async(std::launch::async, [&] {
        log.write(LogLevel::error, "", fmt::format("{}; {}", why, what_is_left(health)));
        std::cout.flush();
        static_cast<void>(std::fflush(stdout));
    });
    child::Process::end_all();
    flushed.wait_for(250ms);
    std::_Exit(detail::exit_failed);
}

int work(const detail::Registry& registry, const RunOptions& options) {
    const detail::Signals signals;
    const auto crew = detail::launch(registry, options);
    Health health;  // From before the end of the grace period, which lets go of some messages.
    while (true) {
        if (crew->wait(signal_check)) {
            // After an overdue stop, the app's destructor would go on waiting for the broker.
            const int code = crew->supervisor().exit_code();
            const bool overdue = code != detail::exit_clean && Clock{}.now() >= crew->supervisor().deadline();
            if (crew->ended() && !overdue) return crew->supervisor().exit_code();
            exit_now(registry.log(), fmt::format("the grace period of {} is over", format_duration(options.grace)),
                     health);
        }
        if (signals.count() > 0 || crew->supervisor().deadline() != never) health = crew->supervisor().health();
        if (signals.count() > 1) exit_now(registry.log(), "a second signal came", health);
        if (signals.count() > 0) crew->stop();
    }
}

/// True for the server's role. Otherwise it narrows `options` to the worker's.
bool is_to_serve(bool can_serve, RunOptions& options) {
    const auto role = lower(trim(environment("MILLRACE_RUN").value_or("")));
    if (role.empty())
        return can_serve && options.handles.empty() && options.jobs.empty() && options.only == Only::all &&
               !options.drain && !options.max_jobs && detail::handles_in_environment().empty();
    if (role == "serve" && can_serve) return true;
    if (role == "messaging" && options.only == Only::jobs) {
        throw Error{ErrorCode::invalid_argument, "--jobs-only cannot go with MILLRACE_RUN=messaging"};
    }
    if (role == "messaging") options.only = Only::messaging;
    if (role == "messaging" || role == "worker") return false;
    std::vector<std::string_view> roles{"worker", "messaging"};
    if (can_serve) roles.insert(roles.begin(), "serve");
    throw Error{ErrorCode::invalid_argument, "MILLRACE_RUN: " + unknown_choice("role", role, roles)};
}

int report(const detail::Registry& registry, const Error& error) {
    registry.log().write(LogLevel::error, "", error.what());
    return error.exit_code();
}

}  // namespace

int App::run(const RunOptions& options) {
    try {
        return work(*registry_, options);
    } catch (const Error& error) {
        return report(*registry_, error);
    }
}

int App::run(int argc, const char* const* argv, const Roles& roles) {
    try {
        auto flags = detail::Flags::parse(argc, argv);
        if (!flags.help.empty()) {
            std::cout << flags.help << "\nHandles: " << registry_->describe_handles() << '\n';
            return detail::exit_clean;
        }
        if (flags.log_format) registry_->log().choose_format(*flags.log_format);
        if (flags.concurrency) registry_->set_concurrency(*flags.concurrency);
        for (const auto& assignment : flags.assignments) registry_->set(assignment);
        if (!is_to_serve(roles.serve.run_ != nullptr, flags.run)) return work(*registry_, flags.run);
        registry_->plans();  // A server should hear of a bad URL now, rather than at its first publish.
        return roles.serve.run_();
    } catch (const Error& error) {
        return report(*registry_, error);
    }
}

}  // namespace millrace
