#pragma once

// How a subcommand declares its flags. Only command.cpp includes CLI11, which is slow to compile.

#include <millrace/time.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "target.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): theirs
class App;
class Option;
}  // namespace CLI

namespace millrace::cli {

/// A flag or positional argument that has been declared.
class Flag {
public:
    explicit Flag(CLI::Option* option) : option_(option) {}

    Flag required();

    /// Refuses an empty value, which an unset variable in a shell would otherwise make of a filter or a URL.
    Flag filled();

    Flag needs(Flag other);
    Flag excludes(Flag other);

private:
    CLI::Option* option_;
};

struct Program;

/// The program, or one of its subcommands. A `spec` is "--flag VALUE", or "NAME" for a positional argument.
/// The variables that are given to it must come from `state`.
class Command {
public:
    Command(Program& program, CLI::App& app) : program_(&program), app_(&app) {}

    /// `example` is a whole command line, for --help.
    Command subcommand(const std::string& name, const std::string& help, const std::string& example);

    /// A new `T` that lasts as long as the program.
    template <class T>
    T& state() {
        const auto made = std::make_shared<T>();
        own(made);
        return *made;
    }

    Flag flag(const std::string& name, bool& given, const std::string& help);
    Flag text(const std::string& spec, std::string& text, const std::string& help);
    Flag text(const std::string& spec, std::optional<std::string>& text, const std::string& help);
    Flag duration(const std::string& spec, Duration& duration, const std::string& help);

    /// A flag that may be repeated, or the remaining positional arguments.
    Flag texts(const std::string& spec, std::vector<std::string>& texts, const std::string& help);

    /// A whole number from `least` to `most`.
    Flag number(const std::string& spec, std::int64_t least, std::int64_t most, std::function<void(std::int64_t)> take,
                const std::string& help);

    /// Any other value. An Error from `take` is told with the flag's name.
    Flag value(const std::string& spec, std::function<void(const std::string&)> take, const std::string& help);

    /// Whatever follows `--`, exactly as it was given.
    void trailing(std::vector<std::string>& words);

    /// Adds --url, --topic and --group.
    Target& target();

    /// What the subcommand does once its flags are read. It fails by throwing Error.
    void run(std::function<void()> work);

    /// The same, for work that chooses its exit code.
    void run_for_exit_code(std::function<int()> work);

private:
    void own(std::shared_ptr<void> state);

    Program* program_;
    CLI::App* app_;
};

/// Lets `declare` add the subcommands, runs the one that is named, and gives the exit code.
int run_program(int argc, const char* const* argv, void (*declare)(Command program));

}  // namespace millrace::cli
