// Moves messages as fast as it can, and prints how many after each thousand, so that its memory can be watched.
//
//   torture_flood publish COUNT    counts calls, whether or not they succeed; exits 1 if any failed
//   torture_flood consume PAUSE    rests PAUSE milliseconds after each hundred

#include <millrace/millrace.hpp>

#include <atomic>
#include <iostream>
#include <thread>

#include "workload.hpp"

namespace {

void report(std::int64_t count) {
    if (count % 1000 == 0) std::cout << count << '\n' << std::flush;
}

int publish(std::int64_t count) {
    const auto queue = millrace::connect(torture::setting("MILLRACE_URL")).queue(torture::destination("flood"));
    const millrace::PublishOptions options{.headers = {{"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", "4"}, {"e", "5"}}};
    const std::string body(100, 'x');
    std::atomic<bool> failed = false;
    queue.declare();
    for (std::int64_t sent = 1; sent <= count; ++sent) {
        queue.publish_async(body, options, [&](const millrace::Error* error) {
            if (error != nullptr && !failed.exchange(true)) std::cerr << error->what() << '\n';
        });
        report(sent);
    }
    queue.flush();
    return failed ? 1 : 0;
}

int consume(std::chrono::milliseconds pause) {
    millrace::App app;
    std::int64_t count = 0;
    app.queue("flood", {.destination = torture::destination("flood")});
    app.on("flood", [&](const millrace::Message&) {
        report(++count);
        if (count % 100 == 0) std::this_thread::sleep_for(pause);
    });
    return app.run();
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words{argv + 1, argv + argc};
    const auto number = std::stoll(words.at(1));
    return words.at(0) == "publish" ? publish(number) : consume(std::chrono::milliseconds{number});
}
