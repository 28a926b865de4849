// Registers a handler that runs a command, together with what starts and ends its children.

#include <millrace/exec.hpp>

#include "app/registry.hpp"
#include "exec/runner.hpp"

namespace millrace {
namespace {

void tie_to_slots(detail::Registry& registry, const std::string& handle, const std::shared_ptr<child::Runner>& runner) {
    // The worker that calls these keeps the log alive.
    const child::Report report = [&log = registry.log(), handle](LogLevel level, std::string_view text) {
        log.write(level, handle, text);
    };
    registry.add_thread_hook(handle, {.init = [=](int slot) { runner->open(handle, slot, report); },
                                      .fini = [=](int slot) { runner->close(handle, slot); },
                                      .check = [=] { runner->check(); }});
}

}  // namespace

Exec::Exec(Names command, ExecOptions options)
    : runner_(std::make_shared<child::Runner>(std::move(command), options)) {}

Outcome Exec::operator()(const Message&, Context& context) const { return runner_->run(context); }

ExecBatch::ExecBatch(Names command, ExecOptions options)
    : runner_(std::make_shared<child::Runner>(std::move(command), options)) {}

Outcome ExecBatch::operator()(std::span<const Message>, BatchContext& batch) const { return runner_->run(batch); }

template <>
void App::on<void, Exec>(const HandleName& handle, Exec handler, HandlerOptions options) {
    tie_to_slots(*registry_, handle, handler.runner_);
    on<Message>(handle, std::move(handler), std::move(options));
}

template <>
void App::job<void, Exec>(const Text& name, Exec handler, HandleOptions options) {
    tie_to_slots(*registry_, name, handler.runner_);
    job<Message>(name, std::move(handler), std::move(options));
}

template <>
void App::on_batch<void, ExecBatch>(const HandleName& handle, ExecBatch handler, BatchOptions options) {
    tie_to_slots(*registry_, handle, handler.runner_);
    on_batch<Message>(handle, std::move(handler), std::move(options));
}

}  // namespace millrace
