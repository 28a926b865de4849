// A rate and a circuit breaker in front of a mail server, watched on a virtual clock.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;
using millrace::Outcome;

int main() {
    bool server_is_down = true;
    millrace::App app;
    app.queue("mail", {.concurrency = 4, .rate = {2, 1s}});
    app.on("mail", [&](const std::string& address, millrace::Context& context) {
        if (server_is_down) return Outcome::unavailable(30s);
        std::cout << millrace::format_timestamp(context.now()).substr(14, 7) << " mailed " << address << '\n';
        return Outcome::ok();
    });

    millrace::test::Harness harness{app};
    for (const char* address : {"a@example.com", "b@example.com", "c@example.com"}) harness.publish("mail", address);
    harness.advance(45s);
    server_is_down = false;
    harness.drain();
}
