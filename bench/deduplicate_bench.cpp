// What `deduplicate` adds to a worker. Each round works through a backlog on memory:, in which every id comes as many
// times as the argument says. The SQLite files are in the system's temporary folder, so TMPDIR chooses the disk.

#include <millrace/millrace.hpp>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

namespace {

using namespace std::chrono_literals;

void work(benchmark::State& state, const std::shared_ptr<millrace::IdStore>& store, std::int64_t backlog,
          int slots = 1) {
    millrace::App app{{.url = "memory:"}};
    app.logger([](const millrace::LogRecord&) {});
    const auto queue = app.queue("in", {.concurrency = slots});
    if (store) app.middleware(millrace::deduplicate(store, 1h));
    std::int64_t published = 0;
    std::atomic<std::int64_t> handled = 0;
    app.on("in", [&](const millrace::Message&) { ++handled; });

    const auto copies = state.range(0);
    for ([[maybe_unused]] auto round : state) {
        state.PauseTiming();
        for (std::int64_t i = 0; i < backlog; ++i) {
            queue.publish_async("x", {.id = "payment-" + std::to_string(published++ / copies)});
        }
        queue.flush();
        state.ResumeTiming();
        if (app.start({.drain = true}).wait() != 0) state.SkipWithError("the worker failed");
    }
    if (handled * copies != published) state.SkipWithError("an id was not handled exactly once");
    state.SetItemsProcessed(published);
}

void without(benchmark::State& state) { work(state, nullptr, 100'000); }

void in_memory(benchmark::State& state) { work(state, millrace::memory_store(), 100'000); }

void in_sqlite(benchmark::State& state, bool sync, int slots) {
    const auto folder = std::filesystem::temp_directory_path() / ("millrace-ids-" + std::to_string(getpid()));
    std::filesystem::create_directory(folder);
    work(state, millrace::sqlite_store((folder / "ids.db").string(), {.sync = sync}), sync ? 2'000 : 20'000, slots);
    std::filesystem::remove_all(folder);
}

void whole_process(benchmark::internal::Benchmark* benchmark) {
    benchmark->MeasureProcessCPUTime()->UseRealTime()->Unit(benchmark::kMillisecond)->ArgName("copies")->Arg(1);
}

BENCHMARK(without)->Apply(whole_process);
BENCHMARK(in_memory)->Apply(whole_process)->Arg(10);
BENCHMARK_CAPTURE(in_sqlite, synced, true, 1)->Apply(whole_process)->Arg(10);
BENCHMARK_CAPTURE(in_sqlite, synced_by_16_slots, true, 16)->Apply(whole_process);
BENCHMARK_CAPTURE(in_sqlite, not_synced, false, 1)->Apply(whole_process)->Arg(10);

}  // namespace
