// Whether the window that tunes itself is as fair as a shallow one and as fast as a deep one.

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <thread>

#include "rig.hpp"
#include "support/relay.hpp"

namespace bench {
namespace {

Figures late_worker() {
    constexpr int messages = 80;
    const auto name = fresh_name();
    Course course{messages};
    std::atomic<int> by_early = 0, by_late = 0;
    const auto make_worker = [&](std::atomic<int>& handled) {
        auto app = make_app();
        app.queue(name);
        app.on(name, [&](const Message&) {
            std::this_thread::sleep_for(250ms);
            ++handled;
            course.count();
        });
        return app;
    };
    auto early = make_worker(by_early), late = make_worker(by_late);
    fill(early.queue(name), messages);
    const auto running = early.start();
    std::this_thread::sleep_for(1s);
    work_through(late, course);
    return {{"share_percent", 100.0 * by_late / messages}};
}

double rate_through(const std::string& link, std::optional<int> prefetch) {
    const auto name = fresh_name();
    const auto messages = 2 * usual_backlog();
    fill(millrace::connect(url()).queue(name), messages);
    Course course{messages};
    auto app = make_app({.prefetch = prefetch}, link);
    app.queue(name);
    app.on(name, [&](const Message&) { course.count(); });
    return rate(messages, work_through(app, course));
}

Figures slow_link() {
    constexpr std::string_view host = "127.0.0.1:";
    const auto found = url().find(host);
    if (found == std::string::npos) throw std::runtime_error{"the broker must be at 127.0.0.1:PORT"};
    std::size_t digits = 0;
    const int port = std::stoi(url().substr(found + host.size()), &digits);
    // Kafka tells its clients where to connect, so scripts/brokers gives it a listener that names the relay.
    const bool kafka = on({"kafka"});
    support::Relay relay{static_cast<std::uint16_t>(kafka ? port + 8 : port),
                         static_cast<std::uint16_t>(kafka ? port + 9 : 0)};
    relay.delay(2500us);
    const auto link = std::string{url()}.replace(found + host.size(), digits, std::to_string(relay.port()));

    Figures figures;
    double best = 0;
    for (const int prefetch : {300, 2'000, 20'000}) {
        best = std::max(best, figures["fixed_" + std::to_string(prefetch)].value = rate_through(link, prefetch));
    }
    figures["tuned"] = rate_through(link, std::nullopt);
    figures["tuned_percent"] = 100 * figures["tuned"] / best;
    return figures;
}

}  // namespace

void add_window_cases() {
    if (on({"sqlite", "amqp", "stomp", "sqs"})) add_case("window/late_worker", late_worker);
    if (!on({"memory", "sqlite"})) add_case("window/5_ms_round_trip", slow_link);
}

}  // namespace bench
