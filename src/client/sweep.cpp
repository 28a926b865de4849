#include <millrace/handle.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "client/copy.hpp"
#include "client/sweep_pass.hpp"
#include "core/access.hpp"
#include "core/refuse.hpp"

namespace millrace {
namespace {

using detail::Chore;
using detail::Route;

/// Whether there is such a queue. Dead letters get theirs only when a worker first runs, so that one may be missing.
bool exists(const Route& route) {
    auto& connection = *route.connection;
    const auto& address = route.source().address();
    try {
        connection.driver().prepare(address, driver::Declare::no, deadline_in(connection.timeout()));
        return true;
    } catch (const Error& error) {
        if (error.code() != ErrorCode::not_found) throw;
        return false;
    }
}

std::uint64_t run_chore(std::string_view doing, const Route& route, const Chore& chore, const SweepOptions& options) {
    const auto& source = route.source();
    try {
        if (options.rate.count && (*options.rate.count < 1 || options.rate.per <= Duration{})) {
            refuse("a rate must be above 0");
        }
        if (options.follow && chore.copy != detail::swept_copy) refuse("only a move can follow");
        if (options.follow && !detail::is_empty(options.filter)) refuse("a move that follows takes no filter");
        if (source.address().ephemeral) refuse("an ephemeral group has no queue but its reader's");
        if (route.implied && !options.follow && !exists(route)) return 0;
        return detail::sweep(route, chore, options);
    } catch (const Error& error) {
        throw error.with_context(fmt::format("cannot {} {}", doing, source.label()));
    }
}

/// As far as their URLs show. The sweep's mark catches the rest.
bool same_broker(const detail::Connection& one, const detail::Connection& other) {
    const auto a = Url::parse(one.url()), b = Url::parse(other.url());
    const auto same_host = [](const auto& x, const auto& y) { return x.name == y.name && x.port == y.port; };
    std::error_code no_such_file;
    return a.scheme == b.scheme && std::ranges::equal(a.hosts, b.hosts, same_host) &&
           a.parameter("endpoint") == b.parameter("endpoint") && a.parameter("queue") == b.parameter("queue") &&
           (a.path == b.path || (a.hosts.empty() && std::filesystem::equivalent(a.path, b.path, no_such_file)));
}

}  // namespace

std::uint64_t Handle::browse(const std::function<void(const Message&)>& visit, const SweepOptions& options) const {
    if (!visit) refuse("browse needs a function");
    return run_chore("look at", *endpoint_->route(), {.visit = visit}, options);
}

std::uint64_t Handle::purge(const SweepOptions& options) const {
    return run_chore("purge", *endpoint_->route(), {}, options);
}

std::uint64_t Handle::move_to(const Handle& other, const SweepOptions& options) const {
    using Kind = driver::Address::Kind;
    const auto& from = *endpoint_->route();
    const auto& to = *other.endpoint_->route();
    const auto& source = from.source().address();
    // The other groups have had their own copies of what one group has yet to read.
    auto& target = source.kind == Kind::group && to.readable() ? to.source() : *to.target;
    const bool feeds_itself = target.address().kind == Kind::topic
                                  ? source.kind == Kind::group && source.name == target.address().name
                                  : source.queue_name() == target.address().queue_name();
    const bool at_home = same_broker(*from.connection, *to.connection);
    if (feeds_itself && at_home) refuse(fmt::format("cannot move {} onto itself", from.source().label()));
    const Chore chore{.copy = detail::swept_copy,
                      .via = to.connection.get(),
                      .to = &target,
                      .replaces = at_home && target.address().kind != Kind::topic};
    return run_chore("move from", from, chore, options);
}

std::uint64_t Handle::replay(const SweepOptions& options) const {
    const auto& route = *endpoint_->route();
    auto& home = route.source();
    if (home.address().ephemeral) refuse("cannot replay to an ephemeral group; move its dead letters instead");
    const Chore chore{.copy = detail::replay_copy,
                      .via = route.connection.get(),
                      .to = &home,
                      .replaces = true,
                      .origin = home.address().queue_name()};
    return run_chore("replay from", route.of_dead_letters(), chore, options);
}

}  // namespace millrace
