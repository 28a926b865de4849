// What the runtime costs with no broker in the way. Each round works through a backlog on memory:.

#include <millrace/millrace.hpp>

#include <benchmark/benchmark.h>

#include "order.hpp"

namespace {

using millrace::App;
using millrace::Context;
using millrace::Message;

constexpr std::int64_t backlog = 200'000;

App make_app() {
    App app{{.url = "memory:"}};
    app.logger([](const millrace::LogRecord&) {});
    return app;
}

void fill(const millrace::Queue& queue) {
    const auto order = make_order(7);
    for (std::int64_t i = 0; i < backlog; ++i) queue.publish_async(order);
    queue.flush();
}

void fill_with_events(const millrace::Queue& queue) {
    const auto order = make_order(7);
    for (std::int64_t i = 0; i < backlog; ++i) queue.publish_event_async("placed", order);
    queue.flush();
}

void work(benchmark::State& state, App& app, void (*refill)(const millrace::Queue&) = fill) {
    const auto queue = app.queue("in");
    for ([[maybe_unused]] auto round : state) {
        state.PauseTiming();
        refill(queue);
        state.ResumeTiming();
        if (app.start({.drain = true}).wait() != 0) state.SkipWithError("the worker failed");
    }
    state.SetItemsProcessed(state.iterations() * backlog);
}

void raw_handler(benchmark::State& state) {
    auto app = make_app();
    app.queue("in", {.concurrency = static_cast<int>(state.range(0))});
    app.on("in", [](const Message& message) { benchmark::DoNotOptimize(message.body()); });
    work(state, app);
}

void typed_handler(benchmark::State& state) {
    auto app = make_app();
    app.on("in", [](const Order& order) { benchmark::DoNotOptimize(order.id); });
    work(state, app);
}

void event_handlers(benchmark::State& state) {
    auto app = make_app();
    for (const char* event : {"cancelled", "paid", "placed"}) {
        app.on("in", [](const Order& order) { benchmark::DoNotOptimize(order.id); }, {.event = event});
    }
    work(state, app, fill_with_events);
}

void deferring_handler(benchmark::State& state) {
    auto app = make_app();
    app.on("in", [](const Message&, Context& context) { context.defer().complete(); });
    work(state, app);
}

void forwarding_handler(benchmark::State& state) {
    auto app = make_app();
    app.topic("out");
    app.on("in", [](const Message& message, Context& context) { context.publish("out", message); });
    work(state, app);
}

void one_in_ten_retried(benchmark::State& state) {
    auto app = make_app();
    app.on("in", [seen = 0](const Message& message) mutable {
        const bool fail = message.attempt() == 1 && ++seen % 10 == 0;
        return fail ? millrace::Outcome::retry_after({}) : millrace::Outcome::ok();
    });
    work(state, app);
}

void pipelined_publish(benchmark::State& state) {
    const auto topic = millrace::connect("memory:").topic("unread");
    const auto order = make_order(7);
    for ([[maybe_unused]] auto round : state) topic.publish_async(order);
    state.SetItemsProcessed(state.iterations());
}

void whole_process(benchmark::internal::Benchmark* benchmark) {
    benchmark->MeasureProcessCPUTime()->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK(raw_handler)->Arg(1)->Arg(4)->Apply(whole_process);
BENCHMARK(typed_handler)->Apply(whole_process);
BENCHMARK(event_handlers)->Apply(whole_process);
BENCHMARK(deferring_handler)->Apply(whole_process);
BENCHMARK(forwarding_handler)->Apply(whole_process);
BENCHMARK(one_in_ten_retried)->Apply(whole_process);
BENCHMARK(pipelined_publish);

}  // namespace
