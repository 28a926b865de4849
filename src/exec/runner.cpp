#include "exec/runner.hpp"

#include <fmt/core.h>

#include "exec/once.hpp"
#include "exec/program.hpp"
#include "exec/stream.hpp"

namespace millrace::child {
namespace {

/// The machine is out of processes, say, or the program is being replaced. No message is to blame.
Outcome wait_for_command(const Call& call, const std::exception& error) {
    call.report()(LogLevel::error, fmt::format("{}; trying again", error.what()));
    return Outcome::unavailable(std::chrono::seconds{1});
}

std::string as_json_list(const BatchContext& batch) {
    std::string list;
    for (std::size_t i = 0; i < batch.size(); ++i)
        list.append(i == 0 ? "[" : ",").append(batch.message(i).to_json_line());
    return list + ']';
}

Outcome conclude_members(const Answer& answer, BatchContext& batch) {
    for (std::size_t i = 0; i < answer.members.size(); ++i) {
        if (const auto& id = answer.members[i].id; id && *id != batch.message(i).id()) {
            return Outcome::error(fmt::format("answer {} has the id of some other message; answer in order", i + 1));
        }
    }
    for (std::size_t i = 0; i < answer.members.size(); ++i)
        batch.complete(i, answer.members[i].conclude(batch.member(i)));
    return answer.outcome;
}

}  // namespace

Runner::Runner(Names command, ExecOptions options) : command_(std::move(command)), options_(options) {}
Runner::~Runner() = default;

void Runner::check() const { check_program(command_); }

void Runner::open(std::string_view handle, int slot, const Report& report) {
    if (options_.stream) stream_for(handle, slot, [&] { return report; }).start_early();
}

void Runner::close(std::string_view handle, int slot) {
    std::unique_lock lock{mutex_};
    const auto ended = streams_.extract({std::this_thread::get_id(), slot, std::string{handle}});
    lock.unlock();
}

Stream& Runner::stream_for(std::string_view handle, int slot, const std::function<Report()>& report) {
    const std::tuple seat{std::this_thread::get_id(), slot, handle};
    const std::scoped_lock lock{mutex_};
    if (const auto found = streams_.find(seat); found != streams_.end()) return *found->second;
    return *streams_.emplace(seat, std::make_unique<Stream>(command_, has_read_, handle, slot, report())).first->second;
}

Outcome Runner::run(Context& context) {
    const Call call{context};
    try {
        if (!options_.stream) return run_once(command_, context);
        const auto& message = context.message();
        return stream_for(context.handle(), context.slot(), [&] { return call.report(); })
            .ask(call, message.to_json_line(), 0, message.id(), call.may_defer() ? &context : nullptr)
            .conclude(context);
    } catch (const std::runtime_error& error) {
        return wait_for_command(call, error);
    }
}

Outcome Runner::run(BatchContext& batch) {
    const Call call{batch};
    Answer answer;
    try {
        answer = options_.stream ? stream_for(batch.handle(), batch.slot(), [&] { return call.report(); })
                                       .ask(call, as_json_list(batch), batch.size(), "", nullptr)
                                 : run_once(command_, batch);
    } catch (const std::runtime_error& error) {
        return wait_for_command(call, error);
    }
    return conclude_members(answer, batch);
}

}  // namespace millrace::child
