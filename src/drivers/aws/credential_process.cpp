#include "drivers/aws/credential_process.hpp"

#include <millrace/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <vector>

#include "core/clock.hpp"
#include "core/text.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;

constexpr auto time_limit = 60s;
constexpr std::size_t largest_output = std::size_t{64} * 1024;

std::vector<std::string> words_of(std::string_view command) {
    std::vector<std::string> words;
    bool between = true;
    char open_quote = 0;
    for (std::size_t i = 0; i < command.size(); ++i) {
        const char c = command[i];
        const char next = i + 1 < command.size() ? command[i + 1] : '\0';
        if (open_quote == 0 && (c == ' ' || c == '\t')) {
            between = true;
            continue;
        }
        if (between) words.emplace_back();
        between = false;
        if (c == '\\' && (open_quote == 0 ? next != 0 : open_quote == '"' && (next == '"' || next == '\\'))) {
            words.back() += command[++i];
        } else if (open_quote == 0 ? c == '"' || c == '\'' : c == open_quote) {
            open_quote = open_quote == 0 ? c : '\0';
        } else {
            words.back() += c;
        }
    }
    if (open_quote != 0 || words.empty()) throw Error{ErrorCode::denied, "credential_process has an unclosed quote"};
    return words;
}

/// Returns an errno value.
int spawn(std::vector<std::string>& words, int output, pid_t& child) {
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);  // It may hold a secret.
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    const int failure = posix_spawnp(&child, arguments[0], &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/// Reads until the child has ended, and returns its status. Kills it if it is too slow or prints too much.
int collect(pid_t child, int pipe, std::string& output, const std::stop_token& stop) {
    const auto deadline = deadline_in(time_limit);
    int status = 0;
    bool ended = false;
    pollfd readable{pipe, POLLIN, 0};
    while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline && output.size() < largest_output) {
        ended = ended || waitpid(child, &status, WNOHANG) != 0;
        if (poll(&readable, 1, ended ? 0 : 10) <= 0) {
            if (ended) break;
            continue;
        }
        std::array<char, 4096> bytes{};
        const auto count = read(pipe, bytes.data(), bytes.size());
        if (count > 0) output.append(bytes.data(), count);
        if (count == 0) readable.fd = -1;
    }
    if (!ended) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    return status;
}

}  // namespace

std::string run_credential_process(std::string_view command, const std::stop_token& stop) {
    auto words = words_of(command);
    std::array<int, 2> pipe{-1, -1};
    pid_t child = 0;
    const int failure = pipe2(pipe.data(), O_CLOEXEC) == 0 ? spawn(words, pipe[1], child) : errno;
    close(pipe[1]);
    std::string output;
    const int status = failure == 0 ? collect(child, pipe[0], output, stop) : 0;
    close(pipe[0]);
    if (failure == 0 && status == 0) return output;

    const auto why = failure != 0        ? "cannot start: " + std::generic_category().message(failure)
                     : WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                         : "was killed, took over a minute or printed too much";
    throw Error{ErrorCode::denied,
                fmt::format("credential_process {} {}; run it by hand to see why", quote(words[0]), why)};
}

}  // namespace millrace::aws
