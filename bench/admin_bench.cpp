// What metrics cost a handler that does nothing, on memory:. No real handler or broker is as fast, so none pays more.

#include <millrace/millrace.hpp>

#include <arpa/inet.h>
#include <benchmark/benchmark.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>

#include "order.hpp"
#include "runtime/meter.hpp"

namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr int backlog = 2'000'000;
constexpr auto scrape_interval = 100ms;  // Prometheus's default is a minute.

bool scrape(const std::string& url) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))));
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    const std::string_view request = "GET /metrics HTTP/1.0\r\n\r\n";
    std::array<char, 65536> answer{};
    const bool answered = connect(client, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
                          send(client, request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
                          recv(client, answer.data(), answer.size() - 1, MSG_WAITALL) > 0;
    close(client);
    return answered && std::string_view{answer.data()}.find("millrace_handled_total{") != std::string_view::npos;
}

/// Nanoseconds a message, from the first to the last.
double drain(benchmark::State& state, const char* admin) {
    millrace::App app{{.url = "memory:"}};
    app.logger([](const millrace::LogRecord&) {});
    const auto queue = app.queue("in");
    const auto order = make_order(7);
    for (int i = 0; i < backlog; ++i) queue.publish_async(order);
    queue.flush();

    std::promise<Steady::duration> taken;
    app.on("in", [&taken, seen = 0, start = Steady::time_point{}](const millrace::Message&) mutable {
        if (++seen == 1) start = Steady::now();
        if (seen == backlog) taken.set_value(Steady::now() - start);
    });
    auto time = taken.get_future();
    const auto worker = app.start({.admin = admin});
    // The first scrape comes once the work is under way, however soon that ends.
    for (auto wait = 10ms; time.wait_for(wait) != std::future_status::ready; wait = scrape_interval) {
        if (!worker.admin_url().empty() && !scrape(worker.admin_url())) state.SkipWithError("a scrape failed");
    }
    return std::chrono::duration<double, std::nano>{time.get()}.count() / backlog;
}

/// Nanoseconds a message for the counters and histograms, which are kept with or without --admin.
double meter() {
    millrace::detail::Meter meter;
    const auto start = Steady::now();
    const auto published = millrace::Clock{}.wall();
    meter.set_clocks(start, published);
    for (int i = 0; i < backlog; ++i) {
        meter.add_age(published, start + i * 200ns);
        meter.handler_time.add(200ns + i % 64 * 1ns);
        ++meter.handled;
        benchmark::DoNotOptimize(meter);
    }
    return std::chrono::duration<double, std::nano>{Steady::now() - start}.count() / backlog;
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

/// The two kinds of run take turns, so that a change in the machine's load falls on both.
void metrics_cost(benchmark::State& state) {
    std::vector<double> plain, scraping, metering;
    for ([[maybe_unused]] auto round : state) {
        const bool plain_first = plain.size() % 2 == 0;
        if (plain_first) plain.push_back(drain(state, ""));
        const auto scraped = drain(state, "127.0.0.1:0");
        if (!plain_first) plain.push_back(drain(state, ""));
        scraping.push_back(scraped / plain.back() - 1);
        metering.push_back(meter() / plain.back());
    }
    state.counters["messages_per_second"] = 1e9 / median(plain);
    state.counters["scraping_percent"] = 100 * median(scraping);
    state.counters["metering_percent"] = 100 * median(metering);
}

/// Its CPU time, which takes in the client's, holds steady even on a busy machine.
void one_scrape(benchmark::State& state) {
    millrace::App app{{.url = "memory:"}};
    app.logger([](const millrace::LogRecord&) {});
    app.queue("in");
    app.on("in", [](const millrace::Message&) {});
    const auto worker = app.start({.admin = "127.0.0.1:0"});
    for ([[maybe_unused]] auto round : state) {
        if (!scrape(worker.admin_url())) state.SkipWithError("a scrape failed");
    }
}

BENCHMARK(one_scrape)->MeasureProcessCPUTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(metrics_cost)->Iterations(12)->Unit(benchmark::kMillisecond);

}  // namespace
