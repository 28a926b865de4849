#include "exec/once.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sysexits.h>
#include <unistd.h>

#include "core/text.hpp"
#include "exec/call.hpp"
#include "exec/process.hpp"
#include "exec/variables.hpp"

namespace millrace::child {
namespace {

constexpr std::string_view results_path = "/dev/fd/3";

/// Unlike a pipe, it needs no reader, and a child can never take part of it for the whole.
class MemoryFile {
public:
    MemoryFile() : file_(memfd_create("millrace", MFD_CLOEXEC), label, "creating it") {}

    explicit MemoryFile(std::string_view bytes) : MemoryFile() {
        for (std::size_t done = 0; done < bytes.size();) {
            const auto count = pwrite(get(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
            if (count < 0) throw os_error(errno, label, "writing it");
            done += count;
        }
    }

    int get() const { return file_.get(); }

    /// Empty if there is too much.
    std::optional<std::string> read() const {
        const auto size = static_cast<std::size_t>(lseek(get(), 0, SEEK_END));
        if (size > largest_answer) return std::nullopt;
        std::string bytes(size, '\0');
        bytes.resize(std::max<ssize_t>(pread(get(), bytes.data(), size, 0), 0));
        return bytes;
    }

private:
    static constexpr std::string_view label = "a file in memory";

    Descriptor file_;
};

Outcome see_out(Process& process, const Call& call) {
    while (!process.exited() && !call.timed_out() && !call.cancelled()) process.wait(tick);
    const bool by_itself = process.exited() && !process.abandoned();
    if (by_itself && process.exit_code() == 0) {
        process.spare_group();
        return Outcome::ok();
    }
    // Nothing of a failed attempt may run beside its retry.
    const auto reason = process.reason();
    process.end();
    if (by_itself) return process.exit_code() == EX_DATAERR ? Outcome::reject(reason) : Outcome::error(reason);
    if (!call.timed_out()) return Outcome::release();
    return Outcome::error(process.reason("timed out after " + format_duration(*call.timeout())));
}

Outcome too_much(std::string_view variable) {
    return Outcome::error(fmt::format("the command wrote over {} to {}", format_bytes(largest_answer), variable));
}

/// A member with no line gets the outcome of the command as a whole.
Answer read_results(std::string_view text, std::size_t size, const Outcome& whole) {
    const auto distrust = [&](std::string_view why) {
        return Answer{whole.is_ok() ? Outcome::error(fmt::format("cannot read MILLRACE_RESULTS: {}", why)) : whole};
    };
    // A command that has failed may have been cut off in the middle of a line.
    auto lines = split(text, '\n');
    if (!lines.empty() && (text.ends_with('\n') || !whole.is_ok())) lines.pop_back();
    if (lines.empty()) return {whole};
    if (lines.size() > size || (lines.size() < size && whole.is_ok())) {
        return distrust(
            fmt::format("it has {} lines for {} messages; write one for each, or none", lines.size(), size));
    }
    Answer answer;
    for (const auto line : lines) {
        try {
            answer.members.push_back(Answer::parse(line));
        } catch (const Error& error) {
            return distrust(fmt::format("line {} is not an answer: {}", answer.members.size() + 1, error.what()));
        }
        if (!answer.members.back().members.empty()) return distrust("it has a list; write a line for each message");
    }
    answer.members.resize(size, {whole});
    return answer;
}

}  // namespace

Outcome run_once(const Names& command, Context& context) {
    const auto& message = context.message();
    const Call call{context};
    const MemoryFile input{message.body()};
    Process::Files files{.input = input.get()};
    Variables variables{context.handle(), context.slot()};
    std::optional<MemoryFile> reply;
    if (!message.reply_to().empty()) {
        files.results = reply.emplace().get();
        variables.set("MILLRACE_REPLY", results_path);
    }
    variables.describe(message, message.header("traceparent").value_or(""));

    Process process{command, variables.all(), files};
    auto outcome = see_out(process, call);
    if (!reply || !outcome.is_ok()) return outcome;
    const auto bytes = reply->read();
    if (!bytes) return too_much("MILLRACE_REPLY");
    if (bytes->empty()) return outcome;
    const auto* type = is_json(*bytes)   ? "application/json"
                       : is_utf8(*bytes) ? "text/plain"
                                         : "application/octet-stream";
    try {
        context.reply(*bytes, {.content_type = type});
    } catch (const Error& error) {
        return Outcome::error(error.what());
    }
    return outcome;
}

Answer run_once(const Names& command, BatchContext& batch) {
    std::string lines;
    for (std::size_t i = 0; i < batch.size(); ++i) lines.append(batch.message(i).to_json_line()).append("\n");
    const MemoryFile input{lines};
    const MemoryFile results;
    fcntl(results.get(), F_SETFL, O_APPEND);  // Writes to the descriptor and to its path then keep their order.
    Variables variables{batch.handle(), batch.slot()};
    variables.set("MILLRACE_BATCH_SIZE", std::to_string(batch.size()));
    variables.set("MILLRACE_RESULTS", results_path);

    Process process{command, variables.all(), {.input = input.get(), .results = results.get()}};
    const auto whole = see_out(process, Call{batch});
    const auto text = results.read();
    return text ? read_results(*text, batch.size(), whole) : Answer{too_much("MILLRACE_RESULTS")};
}

}  // namespace millrace::child
