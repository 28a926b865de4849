#pragma once

#include <millrace/text.hpp>

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/file.hpp"

namespace millrace::child {

/// Whoever waits for a child looks up this often, to see whether it should go on waiting.
inline constexpr std::chrono::milliseconds tick{20};

/// How long a child gets to leave after it has been asked to, before it is asked more firmly.
inline constexpr std::chrono::seconds patience{2};

/// Both ends are closed on exec.
struct Pipe {
    Pipe();

    std::optional<Descriptor> reader, writer;
};

void make_non_blocking(const Descriptor& descriptor);

/// Appends what a non-blocking pipe holds, up to one pipeful, and gives its size. At the end it closes the pipe.
std::size_t read_some(std::optional<Descriptor>& pipe, std::string& bytes);

/// Writes a child's output to one of our own descriptors. If that is closed, the bytes are dropped with no SIGPIPE.
void pass_on(int descriptor, std::string_view bytes);

/// A child in a process group of its own. The group is killed when this is destroyed, or when our process dies.
/// Use it from one thread at a time.
class Process {
public:
    /// What the child gets as descriptors 0, 1 and 3. Its stderr comes to us.
    struct Files {
        int input = 0;
        int output = 1;
        std::optional<int> results{};
    };

    /// Throws Error.
    Process(const Names& command, const std::vector<std::string>& variables, const Files& files);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    /// Waits up to `time` for the child to end or write to stderr, which is passed on, or for up to three `others`.
    void wait(std::optional<std::chrono::milliseconds> time, std::span<pollfd> others = {});

    bool exited() const { return exited_; }

    /// Empty unless it has exited by itself.
    std::optional<int> exit_code() const { return exit_code_; }

    /// Ends the whole group with TERM and then KILL, and calls `meanwhile` at each tick.
    void end(const std::function<void()>& meanwhile = {});

    /// Lets what the child has left running go on.
    void spare_group();

    /// `what` happened, and then the end of its stderr.
    std::string reason(std::string_view what) const;

    /// Once it has exited: the end of its stderr, with how it ended where that says more.
    std::string reason() const;

    void forget_errors() { errors_.clear(); }

    /// Whether `end_all` has reached it, so that its end is no message's fault.
    bool abandoned() const { return abandoned_; }

    /// For an exit that runs no destructors: sends TERM to every child's group, and gives them a moment.
    static void end_all();

private:
    void aim_lifeline(pid_t owner) const;
    void terminate();
    void reap();
    bool pass_errors();
    void note_exit();

    Pipe lifeline_, stderr_;
    pid_t id_ = 0;
    std::optional<Descriptor> watch_;
    std::string errors_, ending_;
    std::optional<int> exit_code_;
    bool exited_ = false, spared_ = false, mid_line_ = false;
    std::atomic<bool> terminated_ = false, abandoned_ = false;
};

}  // namespace millrace::child
