#include "exec/call.hpp"

#include <algorithm>
#include <typeinfo>

#include "runtime/station.hpp"

namespace millrace::child {

using detail::Access;
using detail::Attempt;
using detail::Cancel;
using detail::Flow;

Call::Call(Context& context) : attempts_{&Access::attempt(context)} {
    const auto& plan = *attempts_.front()->plan;
    const auto& clock = plan.route->connection->clock();
    timeout_ = plan.settings.timeout;
    real_time_ = typeid(clock) == typeid(Clock);
}

Call::Call(BatchContext& batch) : Call(batch.member(0)) {
    for (std::size_t i = 1; i < batch.size(); ++i) attempts_.push_back(&Access::attempt(batch.member(i)));
}

bool Call::timed_out() const {
    return std::ranges::any_of(attempts_, [](const Attempt* attempt) { return attempt->cancel == Cancel::timeout; });
}

bool Call::cancelled() const {
    return std::ranges::all_of(attempts_, [](const Attempt* attempt) { return attempt->cancel > Cancel::timeout; });
}

bool Call::stopping() const { return attempts_.front()->station->stopping().stop_requested(); }

void Call::restart_timeout() const {
    if (!timeout_ || !real_time_) return;
    const auto now = Clock{}.now();
    attempts_.front()->station->change([&](Flow& flow) {
        for (auto* attempt : attempts_) flow.restart(*attempt, now);
    });
}

bool Call::may_defer() const {
    const auto& plan = *attempts_.front()->plan;
    return real_time_ && plan.handlers.size() == 1 && plan.settings.on_failure != OnFailure::stop;
}

Report Call::report() const {
    const auto& plan = *attempts_.front()->plan;
    return [log = plan.log, name = plan.name](LogLevel level, std::string_view text) { log->write(level, name, text); };
}

void Call::fail_worker(std::string_view why) const {
    report()(LogLevel::error, why);
    attempts_.front()->station->change([](Flow& flow) { flow.fail(); });
}

}  // namespace millrace::child
