// The worker that the tests of whole programs run. It prints each body, after the name of its handle.
// PREFIX goes before its queues' names. A body of "slow" finishes once stopping begins, and "stuck" never does.

#include <millrace/millrace.hpp>

#include <cstdlib>
#include <iostream>
#include <thread>

namespace {

using namespace std::chrono_literals;

void handle(const millrace::Message& message, millrace::Context& context) {
    const auto say = [&](std::string_view what) {
        std::cout << std::string{context.handle()} + ' ' + std::string{what} + '\n' << std::flush;
    };
    say(message.body());
    if (message.body() == "fail") throw std::runtime_error{"as asked"};
    while (message.body() == "stuck") std::this_thread::sleep_for(1s);
    if (message.body() != "slow") return;
    while (!context.stopping().stop_requested()) std::this_thread::sleep_for(5ms);
    say("finished");
}

}  // namespace

int main(int argc, char** argv) {
    const char* given = std::getenv("PREFIX");
    const std::string prefix = given != nullptr ? given : "";
    millrace::App app{{.require_url = std::getenv("REQUIRE_URL") != nullptr}};
    for (const char* name : {"orders", "audit"}) {
        app.queue(name, {.destination = prefix + name});
        app.on(name, handle);
    }
    app.job("mail.send", handle, {.destination = prefix + "mail"});
    if (std::getenv("CAN_SERVE") == nullptr) return app.run(argc, argv);
    return app.run(argc, argv, {.serve = [] { return 7; }});
}
