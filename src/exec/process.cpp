#include "exec/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>
#include <set>

#include "core/clock.hpp"
#include "core/text.hpp"

namespace millrace::child {
namespace {

constexpr std::size_t pipeful = 64 * 1024;
constexpr std::size_t reason_bytes = 1024;

/// Every child that has not been reaped, so each id is still its own.
struct Family {
    std::mutex mutex;
    std::condition_variable shrunk;
    std::set<Process*> members;
};

// Never destroyed, since a static App may end its children after this would have been.
Family& family() {
    static auto* const all = new Family;
    return *all;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](const auto& word) { return const_cast<char*>(word.c_str()); });
    return pointers;
}

pid_t spawn(const Names& command, const std::vector<std::string>& variables, const Process::Files& files, int errors) {
    if (command.empty()) throw Error{ErrorCode::invalid_argument, "cannot run an empty command"};
    const auto arguments = pointers_to(command);
    const auto environment = pointers_to(variables);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, files.input, STDIN_FILENO);
    if (files.output != STDOUT_FILENO) posix_spawn_file_actions_adddup2(&actions, files.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (files.results) posix_spawn_file_actions_adddup2(&actions, *files.results, 3);
    posix_spawn_file_actions_addclosefrom_np(&actions, files.results ? 4 : 3);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    std::memset(&signals, 0xff, sizeof signals);  // sigfillset leaves out glibc's two, which would stay ignored.
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t id = 0;
    const int failure = posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environment.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw os_error(failure, command.front(), "starting it");
    return id;
}

/// Whole lines where it can, and whole characters where it cannot.
std::string_view end_of(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    if (text.size() <= reason_bytes) return trim(text);
    text.remove_prefix(text.size() - reason_bytes);
    if (const auto line_end = text.find('\n'); line_end != npos) return trim(text.substr(line_end + 1));
    while (!text.empty() && (text.front() & 0xc0) == 0x80) text.remove_prefix(1);
    return text;
}

}  // namespace

Pipe::Pipe() {
    std::array ends{-1, -1};
    reader.emplace(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "a pipe", "opening it");
    writer.emplace(ends[1], "a pipe", "opening it");
}

void make_non_blocking(const Descriptor& descriptor) { fcntl(descriptor.get(), F_SETFL, O_NONBLOCK); }

std::size_t read_some(std::optional<Descriptor>& pipe, std::string& bytes) {
    if (!pipe) return 0;
    std::array<char, pipeful> buffer;
    const auto count = read(pipe->get(), buffer.data(), buffer.size());
    if (count == 0) pipe.reset();
    if (count <= 0) return 0;
    bytes.append(buffer.data(), count);
    return count;
}

void pass_on(int descriptor, std::string_view bytes) {
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    while (!bytes.empty()) {
        const auto count = write(descriptor, bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) break;
        bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Process::Process(const Names& command, const std::vector<std::string>& variables, const Files& files) {
    make_non_blocking(*stderr_.reader);
    // When either end of a pipe closes, the kernel signals the owner of the other. Only we hold these two, so however
    // this process dies, the child's whole group gets SIGKILL. A parent-death signal would reach the child alone.
    for (const int end : {lifeline_.reader->get(), lifeline_.writer->get()}) {
        fcntl(end, F_SETSIG, SIGKILL);
        fcntl(end, F_SETFL, O_ASYNC);
    }
    id_ = spawn(command, variables, files, stderr_.writer->get());
    aim_lifeline(-id_);
    stderr_.writer.reset();
    try {
        watch_.emplace(static_cast<int>(syscall(SYS_pidfd_open, id_, 0)), command.front(), "watching its process");
        const std::scoped_lock lock{family().mutex};
        family().members.insert(this);
    } catch (...) {
        reap();
        throw;
    }
}

Process::~Process() {
    {
        const std::scoped_lock lock{family().mutex};
        family().members.erase(this);
    }
    family().shrunk.notify_all();
    reap();
}

void Process::reap() {
    aim_lifeline(0);
    if (!spared_) kill(-id_, SIGKILL);
    if (!exited_) kill(id_, SIGKILL);  // It may have left its group.
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void Process::aim_lifeline(pid_t owner) const {
    for (const int end : {lifeline_.reader->get(), lifeline_.writer->get()}) fcntl(end, F_SETOWN, owner);
}

void Process::spare_group() { spared_ = true; }

void Process::wait(std::optional<std::chrono::milliseconds> time, std::span<pollfd> others) {
    std::array<pollfd, 5> all{
        {{stderr_.reader ? stderr_.reader->get() : -1, POLLIN, 0}, {exited_ ? -1 : watch_->get(), POLLIN, 0}}};
    std::ranges::copy(others, all.begin() + 2);
    poll(all.data(), 2 + others.size(), time ? static_cast<int>(time->count()) : -1);
    std::copy_n(all.begin() + 2, others.size(), others.begin());
    if (all[0].revents != 0) pass_errors();
    if (all[1].revents != 0) note_exit();
}

bool Process::pass_errors() {
    const auto count = read_some(stderr_.reader, errors_);
    if (count == 0) return false;
    pass_on(STDERR_FILENO, std::string_view{errors_}.substr(errors_.size() - count));
    mid_line_ = !errors_.ends_with('\n');
    if (errors_.size() > 2 * reason_bytes) errors_.erase(0, errors_.size() - 2 * reason_bytes);
    return true;
}

void Process::note_exit() {
    exited_ = true;
    // It stays unreaped, so that no other process can take the id of its group.
    siginfo_t status{};
    if (waitid(P_PID, id_, &status, WEXITED | WNOWAIT) != 0) {
        ending_ = "ended, but something else in this process took its exit status";
    } else if (status.si_code == CLD_EXITED) {
        exit_code_ = status.si_status;
        ending_ = fmt::format("exited with status {}", status.si_status);
    } else {
        const char* name = sigabbrev_np(status.si_status);
        ending_ = fmt::format("was killed by signal {} (SIG{})", status.si_status, name != nullptr ? name : "RT");
    }
    // What it wrote is in the pipe by now. A grandchild may go on writing for ever.
    for (int reads = 0; reads < 16 && pass_errors(); ++reads) {
    }
    if (std::exchange(mid_line_, false)) pass_on(STDERR_FILENO, "\n");  // The worker's log goes there too.
}

void Process::terminate() {
    if (terminated_.exchange(true)) return;
    kill(-id_, SIGTERM);
    kill(-id_, SIGCONT);
}

void Process::end(const std::function<void()>& meanwhile) {
    terminate();
    // The rest of the group shares its stderr, so the end of that says that they have gone too.
    for (const auto deadline = deadline_in(patience); (!exited_ || stderr_.reader) && Clock{}.now() < deadline;) {
        wait(tick);
        if (meanwhile) meanwhile();
    }
    kill(-id_, SIGKILL);
    if (!exited_) kill(id_, SIGKILL);
    while (!exited_) wait(std::nullopt);
}

std::string Process::reason(std::string_view what) const {
    const auto errors = end_of(errors_);
    return fmt::format("the command {}{}{}", what, errors.empty() ? "" : ": ", errors);
}

std::string Process::reason() const {
    const auto errors = end_of(errors_);
    return exit_code_.value_or(0) != 0 && !errors.empty() ? std::string{errors} : reason(ending_);
}

void Process::end_all() {
    std::unique_lock lock{family().mutex};
    for (auto* member : family().members) {
        member->abandoned_ = true;
        member->terminate();
    }
    family().shrunk.wait_for(lock, std::chrono::milliseconds{500}, [] { return family().members.empty(); });
}

}  // namespace millrace::child
