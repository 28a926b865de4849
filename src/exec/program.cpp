#include "exec/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "core/environment.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::child {
namespace {

/// Empty if the file may be executed.
std::string obstacle_at(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::generic_category().message(errno);
    if (!S_ISREG(status.st_mode)) return "it is not a file";
    return faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? "" : "it is not executable; try chmod +x";
}

/// The file that posix_spawnp would choose.
std::string locate(const std::string& name) {
    if (name.find('/') != npos) {
        if (const auto obstacle = obstacle_at(name); !obstacle.empty()) refuse(obstacle);
        return name;
    }
    const auto folders = environment("PATH").value_or("/bin:/usr/bin");
    for (const auto folder : split(folders, ':')) {
        auto path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        if (obstacle_at(path).empty()) return path;
    }
    if (access(name.c_str(), F_OK) == 0) refuse("it is not on PATH; for the file in this folder, put ./ before it");
    refuse(name.find(' ') == npos ? "it is not on PATH"
                                  : "it is not on PATH; no shell reads the command, so give each word by itself");
}

/// Removes the first word, as the kernel splits a #! line.
std::string take_word(std::string_view& line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    std::string word{line.substr(0, line.find_first_of(" \t"))};
    line.remove_prefix(word.size());
    return word;
}

void check_interpreter(const std::string& path) {
    std::string start(256, '\0');
    std::ifstream file{path, std::ios::binary};
    if (!file) return;  // A binary need not be readable.
    start.resize(file.read(start.data(), std::ssize(start)).gcount());
    if (!start.starts_with("#!")) {
        if (start.find('\0') == npos) refuse("it has no #! line; add one, or put its interpreter before it");
        return;
    }
    auto line = std::string_view{start}.substr(2, start.find('\n') - 2);
    if (line.ends_with('\r')) refuse("its #! line ends in a carriage return; save it with Unix line ends");
    auto interpreter = take_word(line);
    try {
        locate(interpreter);
        if (!interpreter.ends_with("/env")) return;
        interpreter = take_word(line);
        if (!interpreter.starts_with('-')) locate(interpreter);
    } catch (const Error& error) {
        throw error.with_context("its interpreter " + quote(interpreter));
    }
}

}  // namespace

void check_program(const Names& command) {
    if (command.empty()) refuse("cannot run an empty command; its first word is the program");
    try {
        if (std::ranges::any_of(command, [](const std::string& word) { return word.find('\0') != npos; })) {
            refuse("a word of the command holds a NUL");
        }
        struct sigaction action{};
        sigaction(SIGCHLD, nullptr, &action);
        if (action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0) {
            refuse("this process ignores SIGCHLD, which loses a child's exit status; restore its default action");
        }
        check_interpreter(locate(command.front()));
    } catch (const Error& error) {
        throw error.with_context("cannot run " + quote(command.front()));
    }
}

}  // namespace millrace::child
