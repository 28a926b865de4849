// Handlers that take time, and callers that block.

#include <future>
#include <thread>

#include "order.hpp"
#include "rig.hpp"

namespace bench {
namespace {

/// With keys, it is ordered. A sleep overruns, so the ideal and the serial rate are from the time that handlers took.
Figures slow_handlers(int keys) {
    constexpr int slots = 64, messages = 25'000;
    Course course{messages};
    std::atomic<Clock::rep> busy = 0;
    auto app = make_app({.concurrency = slots, .ordered = keys > 0});
    const auto queue = app.queue(fresh_name());
    app.on(queue, [&](const Order&) {
        const auto began = Clock::now();
        std::this_thread::sleep_for(5ms);
        busy += (Clock::now() - began).count();
        course.count();
    });
    fill(queue, messages, keys);
    const auto usage = work_through(app, course);
    auto figures = costs("", messages, usage);
    // The course begins as the first handler ends.
    figures["times_serial"] = Clock::duration{busy} / (usage.wall + 5ms);
    figures["ideal_percent"] = 100 * figures["times_serial"] / slots;
    return figures;
}

/// Has each of so many threads make the call over and over for a second.
Figures repeat(const std::string& prefix, int threads, const std::function<void()>& call) {
    const auto before = Usage::now();
    const auto loop = [&, end = Clock::now() + 1s] {
        std::int64_t calls = 0;
        for (; Clock::now() < end; ++calls) call();
        return calls;
    };
    std::vector<std::future<std::int64_t>> callers(threads);
    for (auto& caller : callers) caller = std::async(std::launch::async, loop);
    std::int64_t calls = 0;
    for (auto& caller : callers) calls += caller.get();
    return costs(prefix, calls, Usage::now() - before);
}

Figures one_and_sixteen(const std::function<void()>& call) {
    call();
    auto figures = repeat("one_", 1, call);
    figures.merge(repeat("sixteen_", 16, call));
    figures["times_one"] = figures["sixteen_rate"] / figures["one_rate"];
    return figures;
}

Figures blocking_publishes() {
    const auto queue = millrace::connect(url()).queue(fresh_name());
    const std::vector orders(16, make_order(7));
    auto figures = one_and_sixteen([&] { queue.publish(orders.front()); });
    // What the broker gives when all sixteen arrive together.
    figures["together_times_one"] =
        16 * repeat("", 1, [&] { queue.publish_all(orders); })["rate"] / figures["one_rate"];
    return figures;
}

Figures replies() {
    auto app = make_app();
    const auto queue = app.queue(fresh_name());
    app.on(queue, [](const Order& order, millrace::Context& context) { context.reply(order.id); });
    const auto worker = app.start();
    return one_and_sixteen([&, order = make_order(7)] { queue.request<std::int64_t>(order); });
}

}  // namespace

void add_work_cases() {
    add_case("work/64_slots", [] { return slow_handlers(0); });
    if (!on({"sqs"})) add_case("work/64_slots_1000_keys", [] { return slow_handlers(1'000); });
    if (!on({"memory"})) add_case("work/blocking_publishes", blocking_publishes);
    if (!on({"kafka", "sqs"})) add_case("work/replies", replies);
}

}  // namespace bench
