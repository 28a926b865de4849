// What a worker costs while it has nothing to do, and how soon a new process has its first message.

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "rig.hpp"

namespace bench {
namespace {

Figures idle() {
    auto app = make_app();
    for (int i = 0; i < 20; ++i) app.on(app.queue(fresh_name()), [](const Message&) {});
    const auto worker = app.start();
    std::this_thread::sleep_for(1500ms);
    const auto before = Usage::now();
    std::this_thread::sleep_for(3s);
    const auto usage = Usage::now() - before;
    return {{"cpu_percent", 100 * usage.cpu / usage.wall}, {"wakes_a_second", rate(usage.sleeps, usage)}};
}

Figures start() {
    const auto name = fresh_name();
    const auto queue = millrace::connect(url()).queue(name);
    std::vector<double> times;
    for (int i = 0; i < 7; ++i) {
        fill(queue, 1);
        const auto began = Clock::now();
        with_pipe("exec /proc/" + std::to_string(getpid()) + "/exe await " + name, "r", [&](std::FILE* output) {
            std::fgetc(output);
            times.push_back(Seconds{Clock::now() - began} / 1ms);
        });
    }
    // The first also creates the dead-letter queue.
    return {{"first_ms", times.front()}, {"median_ms", percentile(times, 50)}};
}

}  // namespace

int await_first_message(const std::string& name) {
    Course course{1};
    auto app = make_app();
    app.on(app.queue(name), [&](const Message&) {
        std::puts("");
        std::fflush(stdout);
        course.count();
    });
    work_through(app, course);
    return 0;
}

void add_rest_cases() {
    add_case("rest/20_idle_handles", idle);
    if (on({"sqlite", "amqp", "stomp", "kafka"})) add_case("rest/start", start);
}

}  // namespace bench
