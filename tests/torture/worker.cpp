// Handles tasks, and records what became of each. It takes the usual worker flags.
//
// TORTURE_FLAW makes it misbehave, for tests:
//   drop      acks some tasks without handling them
//   reorder   runs the ordered handle with no order
//   reject    dead-letters some tasks that it should have handled
//   hang      never returns from a handler
//   linger    keeps each task until stopping begins, and then publishes it onward
//   dawdle    keeps each task until stopping begins, and then only acks it

#include <millrace/app.hpp>

#include <thread>

#include "workload.hpp"

namespace {

using namespace std::chrono_literals;
using millrace::Context;
using millrace::Outcome;
using torture::record;
using torture::Task;

class Handler {
public:
    Outcome operator()(const Task& task, Context& context) const {
        if (flaw_ == "hang" || flaw_ == "linger" || flaw_ == "dawdle") return keep(task, context);
        if (task.id % 100 == 7 && task.kind != "reject") {
            if (flaw_ == "drop") return Outcome::ok();
            if (flaw_ == "reject") return Outcome::reject("a flaw");
        }
        // So that a fault finds handlers running, and messages waiting behind them.
        if (task.id % 8 == 0) std::this_thread::sleep_for(20ms);
        if (context.message().attempt() <= task.failures) return Outcome::error("as planned");
        if (task.kind == "reject") return Outcome::reject("as planned");
        if (task.kind == "onward") context.publish("onward", task);
        record("handled", task);
        return Outcome::ok();
    }

    bool keeps_order() const { return flaw_ != "reorder"; }

private:
    Outcome keep(const Task& task, Context& context) const {
        record("kept", task);
        while (flaw_ == "hang" || !context.stopping().stop_requested()) std::this_thread::sleep_for(10ms);
        if (flaw_ == "linger") context.publish("onward", task);
        return Outcome::ok();
    }

    std::string flaw_ = torture::setting("TORTURE_FLAW");
};

}  // namespace

int main(int argc, char** argv) {
    using torture::destination;
    const Handler handler;
    millrace::App app{
        {.defaults = {.ordered = false, .retry = {.backoff = 100ms}, .dead_letter = destination("dead")}}};
    app.queue("work", {.destination = destination("work"), .concurrency = 4});
    app.queue("ordered", {.destination = destination("ordered"), .concurrency = 4, .ordered = handler.keeps_order()});
    app.queue("onward", {.destination = destination("onward")});
    app.queue("dead", {.destination = destination("dead"), .dead_letter = destination("twice-dead")});

    app.on("work", handler);
    app.on("ordered", handler);
    app.on("onward", [](const Task& task) { record("arrived", task); });
    app.on("dead", [](const Task& task) { record("dead", task); });
    for (const char* handle : {"work", "ordered", "dead"}) app.on_thread(handle, torture::record_start);
    return app.run(argc, argv);
}
