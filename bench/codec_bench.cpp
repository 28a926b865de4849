// What the JSON mapping costs for each message, on the 256-byte order that the other benchmarks send.

#include <millrace/json.hpp>

#include <benchmark/benchmark.h>

#include <string>

#include "order.hpp"

namespace {

void encode(benchmark::State& state) {
    const auto order = make_order(7);
    for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(millrace::to_json(order));
}

void encode_into_buffer(benchmark::State& state) {
    const auto order = make_order(7);
    std::string out;
    for ([[maybe_unused]] auto pass : state) {
        out.clear();
        millrace::detail::append_json(out, order);
        benchmark::DoNotOptimize(out.data());
    }
}

void decode(benchmark::State& state) {
    const auto text = millrace::to_json(make_order(7));
    for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(millrace::from_json<Order>(text));
}

void decode_event(benchmark::State& state) {
    const auto text =
        millrace::Json::object({{"event", "placed"}, {"payload", make_order(7)}, {"version", "1"}}).dump();
    millrace::detail::JsonDocument document;
    for ([[maybe_unused]] auto pass : state) {
        document.parse(text);
        if (const auto name = document.root().find("event")) benchmark::DoNotOptimize(name->as_string());
        if (const auto payload = document.root().find("payload")) {
            benchmark::DoNotOptimize(millrace::detail::read_json<Order>(*payload));
        }
    }
}

void decode_untyped(benchmark::State& state) {
    const auto text = millrace::to_json(make_order(7));
    for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(millrace::Json::parse(text));
}

/// The time for each member should hardly grow with their number.
void decode_wide_object(benchmark::State& state) {
    millrace::Json object;
    for (std::int64_t i = 0; i < state.range(0); ++i) object[std::to_string(i)] = i;
    const auto text = object.dump();
    for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(millrace::Json::parse(text));
    state.SetItemsProcessed(state.iterations() * state.range(0));
}

BENCHMARK(encode);
BENCHMARK(encode_into_buffer);
BENCHMARK(decode);
BENCHMARK(decode_event);
BENCHMARK(decode_untyped);
BENCHMARK(decode_wide_object)->Arg(1'000)->Arg(100'000);

}  // namespace
