#include "app/flags.hpp"

#include <millrace/error.hpp>

#include <CLI/CLI.hpp>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr const char* environment_help = R"(Environment:
  MILLRACE_URL                The broker, such as sqlite:jobs.db or amqp://user:password@host
  MILLRACE_<HANDLE>_URL       The broker for one handle
  MILLRACE_HANDLES            Handles to run, split by commas, where --handle is not given
  MILLRACE_LOG                text or json, where --log is not given
  MILLRACE_RUN                The role of this process: serve, worker or messaging)";

}  // namespace

Flags Flags::parse(int argc, const char* const* argv) {
    Flags flags;
    if (argc < 1) return flags;
    std::vector<std::string> handles, named_jobs;
    std::string grace = format_duration(flags.run.grace);
    std::string max_jobs, log_format;
    int concurrency = 0;

    CLI::App command{"A Millrace worker. It runs until SIGINT or SIGTERM, and then lets its handlers finish."};
    command.footer(environment_help)->allow_extras();
    command.add_option("--handle", handles, "Run only this handle; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_option("--job", named_jobs, "Run only this job; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    auto* jobs = command.add_flag("--jobs-only")->description("Run only jobs");
    auto* messaging =
        command.add_flag("--messaging-only")->description("Run only the handles that are not jobs")->excludes(jobs);
    auto* threads = command.add_option("--concurrency", concurrency, "Threads for each handle")->type_name("N");
    command.add_option("--set", flags.assignments, "Change an option, as in orders.retry.attempts=3; may be repeated")
        ->type_name("HANDLE.OPTION=VALUE")
        ->allow_extra_args(false);
    command.add_flag("--drain", flags.run.drain, "Stop once there is nothing left to do");
    command.add_option("--grace", grace, "How long handlers get to finish when stopping (" + grace + ")")
        ->type_name("TIME");
    auto* limit = command.add_option("--max-jobs", max_jobs, "Stop after this many attempts")->type_name("N");
    auto* log = command.add_option("--log", log_format, "Write the log as text or json")->type_name("FORMAT");
    command.add_option("--admin", flags.run.admin, "Serve /metrics, /livez and /readyz here")->type_name("HOST:PORT");
    try {
        command.parse(argc, argv);
        flags.run.grace = parse_duration(grace);
    } catch (const CLI::CallForHelp&) {
        flags.help = command.help();
        return flags;
    } catch (const CLI::ParseError& error) {
        throw Error{ErrorCode::invalid_argument, printable(error.what()) + "; see --help"};
    } catch (const Error& error) {
        throw error.with_context("--grace");
    }
    if (const auto extras = command.remaining(); !extras.empty()) {
        // What follows = or : may be a URL with a password.
        const auto given = extras.front().substr(0, extras.front().find_first_of("=:"));
        std::vector<std::string> known;
        for (const auto* option : command.get_options()) known.push_back(option->get_name());
        throw Error{ErrorCode::invalid_argument, unknown_choice("flag", given, {known.begin(), known.end()})};
    }
    flags.run.handles = std::move(handles);
    flags.run.jobs = std::move(named_jobs);
    if (*log) flags.log_format = log_format;
    if (*limit) flags.run.max_jobs = parse_number<std::uint64_t>(max_jobs).value_or(0);
    if (flags.run.max_jobs == 0U) throw Error{ErrorCode::invalid_argument, "--max-jobs takes a whole number from 1"};
    if (*jobs) flags.run.only = Only::jobs;
    if (*messaging) flags.run.only = Only::messaging;
    if (*threads) flags.concurrency = concurrency;
    return flags;
}

}  // namespace millrace::detail
