#pragma once

// What the cases share: the broker under test, backlogs on it, and the way that figures are shown.

#include <millrace/millrace.hpp>

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "meter.hpp"

namespace bench {

using namespace std::chrono_literals;
using millrace::App;
using millrace::Message;

using Figures = benchmark::UserCounters;

/// Adds a case that runs once for each repetition. If it throws, the program goes on and exits with 1.
void add_case(const std::string& name, std::function<Figures()> run);

void add_window_cases();
void add_latency_cases();
void add_rest_cases();
void add_work_cases();
void add_width_cases();
void add_command_cases();

/// The program that the `rest/start` case times. It prints a line on its first message.
int await_first_message(const std::string& name);

/// From BROKER_URL.
const std::string& url();

/// Whether the URL begins with one of these schemes, with or without TLS.
bool on(std::initializer_list<std::string_view> schemes);

/// As many small messages as this broker gets through in under a second.
std::int64_t usual_backlog();

/// As many as that, or fewer where the bodies are large.
std::int64_t backlog_of(std::size_t body_bytes);

std::string fresh_name();

/// It logs only errors.
App make_app(millrace::HandleOptions defaults = {}, const std::string& broker = url());

/// Publishes orders, with so many different keys, and waits until all are confirmed.
void fill(const millrace::Handle& handle, std::int64_t messages, int keys = 0);

/// Runs a worker until the course is over.
Usage work_through(App& app, Course& course);

double rate(std::int64_t messages, const Usage& usage);

/// Messages a second, and for each message the microseconds of CPU, the allocations and the sleeps.
Figures costs(const std::string& prefix, std::int64_t messages, const Usage& usage);

double percentile(std::vector<double> samples, int percent);

/// Runs a shell command, gives `use` the pipe that `mode` asks for, and throws unless the command succeeds.
void with_pipe(const std::string& command, const char* mode, const std::function<void(std::FILE*)>& use);

}  // namespace bench
