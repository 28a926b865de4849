#pragma once

// Handlers in any language. docs/any-language.md has what a command is given, and how it answers.

#include <millrace/app.hpp>
#include <millrace/export.hpp>
#include <millrace/text.hpp>

#include <memory>
#include <span>
#include <utility>

namespace millrace {

namespace child {
class Runner;
}

/// A handler that runs a command. Copies share their children.
class MILLRACE_API Exec {
public:
    Exec(Names command, ExecOptions options);

    Outcome operator()(const Message& message, Context& context) const;

private:
    friend class App;
    std::shared_ptr<child::Runner> runner_;
};

/// A batch handler that runs a command. Copies share their children.
class MILLRACE_API ExecBatch {
public:
    ExecBatch(Names command, ExecOptions options);

    Outcome operator()(std::span<const Message> messages, BatchContext& batch) const;

private:
    friend class App;
    std::shared_ptr<child::Runner> runner_;
};

/// For `app.on` and `app.job`. The first word is the program, found on PATH; no shell reads any of them.
/// If it cannot be run, a worker that is to run this handler refuses to start.
inline Exec exec(Names command, ExecOptions options = {}) { return {std::move(command), options}; }

/// The same for `app.on_batch`.
inline ExecBatch exec_batch(Names command, ExecOptions options = {}) { return {std::move(command), options}; }

// These also check the command when a worker starts, and start and end a stream's children with their slots.
template <>
MILLRACE_API void App::on<void, Exec>(const HandleName& handle, Exec handler, HandlerOptions options);
template <>
MILLRACE_API void App::job<void, Exec>(const Text& name, Exec handler, HandleOptions options);
template <>
MILLRACE_API void App::on_batch<void, ExecBatch>(const HandleName& handle, ExecBatch handler, BatchOptions options);

}  // namespace millrace
