#pragma once

// What the subcommands that go through a whole queue share: their flags, progress, Ctrl-C and last line.

#include <millrace/handle.hpp>
#include <millrace/sweep.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "command.hpp"

namespace millrace::cli {

struct SweepFlags {
    std::string name;
    SweepOptions options;
    bool dry_run = false, json = false;
};

/// Adds NAME, the filters, --count, --rate, --force, --dry-run and --json.
SweepFlags& add_sweep_flags(Command command);

using Sweep = std::function<std::uint64_t(const SweepOptions&)>;

/// Whether stdout gets lines while a sweep runs, which on a terminal are progress enough.
enum class Prints : bool { afterwards, meanwhile };

/// Runs `sweep` until it ends or is interrupted, with its progress on a terminal. An interruption or an Error says
/// how far it got, in terms of `done`: "moved".
SweepProgress watched(std::string_view done, SweepOptions options, const Sweep& sweep,
                      Prints prints = Prints::afterwards);

/// Prints "moved 3 of 5 messages", or for --json an object.
void print_result(const SweepFlags& flags, std::string_view done, std::string_view noun, const SweepProgress& result);

/// Says what a sweep of this queue could not reach, where the broker can tell. `left` are those that it saw and left.
void mention_the_rest(const Handle& handle, const SweepOptions& options, std::uint64_t left);

}  // namespace millrace::cli
