// Times Millrace on the broker at BROKER_URL, in the cases that suit that broker:
//
//   scripts/with-broker NAME build/dev/bench/broker/broker_bench [--benchmark_filter=width/]
//
// Each case leaves its queues behind, so give it a broker that `scripts/brokers wipe` may clear.

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "rig.hpp"

namespace bench {
namespace {

bool some_case_failed = false;

}  // namespace

void add_case(const std::string& name, std::function<Figures()> run) {
    const auto once = [run = std::move(run)](benchmark::State& state) {
        for ([[maybe_unused]] auto round : state) {
            try {
                state.counters = run();
            } catch (const std::exception& error) {
                state.SkipWithError(error.what());
                some_case_failed = true;
            }
        }
    };
    benchmark::RegisterBenchmark(name.c_str(), once)->Iterations(1)->Unit(benchmark::kSecond);
}

}  // namespace bench

int main(int argc, char** argv) {
    if (std::getenv("BROKER_URL") == nullptr) {
        std::fputs("set BROKER_URL, or run this through scripts/with-broker\n", stderr);
        return 2;
    }
    if (argc == 3 && std::string_view{argv[1]} == "await") return bench::await_first_message(argv[2]);

    std::signal(SIGPIPE, SIG_IGN);  // A child that has failed is reported by its exit code.
    bench::add_latency_cases();
    bench::add_rest_cases();
    bench::add_window_cases();
    bench::add_work_cases();
    bench::add_width_cases();
    bench::add_command_cases();
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    benchmark::RunSpecifiedBenchmarks();
    return bench::some_case_failed ? 1 : 0;
}
