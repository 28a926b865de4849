// The worker that the tests of whole programs run. It prints each body, after the name of its handle.
// PREFIX goes before its queues' names. A body of "slow" finishes once stopping begins, "stuck" never does, and some
// others crash it.

#include <millrace/millrace.hpp>

#include <csignal>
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
    if (message.body().starts_with("fail")) throw std::runtime_error{"as asked"};
    if (message.body() == "segfault") static_cast<void>(std::raise(SIGSEGV));
    if (message.body() == "abort") std::abort();
    if (message.body() == "abort later") {
        std::thread{[completion = context.defer()] { std::this_thread::sleep_for(20ms), std::abort(); }}.detach();
    }
    if (message.body().starts_with("nap")) std::this_thread::sleep_for(30ms);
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
