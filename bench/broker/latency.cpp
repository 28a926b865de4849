// The time from a publish in one process to the handler in another, at 1,000 messages a second.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "client.hpp"
#include "rig.hpp"

namespace bench {
namespace {

constexpr int paced_messages = 3'500;

/// What is published this soon after the first delivery may have waited for one end to start.
constexpr auto warm_up = 300ms;

void publish_by_millrace(const std::string& name, const std::function<std::string()>& next) {
    const auto queue = millrace::connect(url()).queue(name);
    for (auto body = next(); !body.empty(); body = next()) queue.publish_async(body);
    queue.flush();
}

void consume_by_millrace(const std::string& name, const std::function<bool(std::string_view)>& handle) {
    Course course{1};
    auto app = make_app();
    app.queue(name);
    app.on(name, [&](const Message& message) {
        if (!handle(message.body())) course.count();
    });
    work_through(app, course);
}

/// Each body begins with the time, on the clock that all processes share.
[[noreturn]] void publish_and_exit(const Client& client, const std::string& name) try {
    client.publish(name, [sent = 0, due = Clock::now()]() mutable {
        std::this_thread::sleep_until(due += 1ms);
        if (sent++ == paced_messages) return std::string{};
        return std::to_string(Clock::now().time_since_epoch().count()) + std::string(240, ' ');
    });
    _exit(0);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
}

Figures latency(const Client& client) {
    const auto name = fresh_name();
    millrace::connect(url()).queue(name).declare();
    const pid_t publisher = fork();  // No connection is open, so this is the only thread.
    if (publisher < 0) throw std::runtime_error{"cannot start a publisher"};
    if (publisher == 0) publish_and_exit(client, name);

    std::vector<double> waits;
    client.consume(name, [&, seen = 0, warm = Clock::time_point::max()](std::string_view body) mutable {
        const auto now = Clock::now();
        const Clock::time_point sent{Clock::duration{std::stoll(std::string{body})}};
        warm = std::min(warm, now + warm_up);
        if (sent >= warm) waits.push_back(Seconds{now - sent} / 1us);
        return ++seen < paced_messages;
    });
    waitpid(publisher, nullptr, 0);
    if (waits.size() < 1'000) throw std::runtime_error{"it started too slowly to be measured"};
    return {{"median_us", percentile(waits, 50)}, {"p99_us", percentile(waits, 99)}};
}

}  // namespace

void add_latency_cases() {
    if (!on({"memory"}))
        add_case("latency/millrace", [] { return latency({publish_by_millrace, consume_by_millrace}); });
    if (on({"amqp:"})) add_case("latency/bare", [] { return latency(bare_amqp()); });
    if (on({"kafka"})) add_case("latency/bare", [] { return latency(bare_kafka()); });
}

}  // namespace bench
