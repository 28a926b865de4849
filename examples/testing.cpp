// Testing handlers with no broker and no waiting.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

struct Sum {
    int a, b;
};
MILLRACE_FIELDS(Sum, a, b)

millrace::App make_app() {
    millrace::App app{{.url = "amqp://rabbit.example.com"}};
    app.job("add", [](const Sum& sum) { return sum.a + sum.b; });
    app.queue("payments");
    app.on("payments", [](const std::string&) { throw std::runtime_error{"the bank is down"}; });
    return app;
}

int main() {
    auto app = make_app();

    const int result = millrace::test::run_handler<int>(app, "add", Sum{40, 2});
    std::cout << "add gave " << result << '\n';

    millrace::test::Harness harness{app};
    harness.publish("payments", "pay-17");
    harness.drain();  // Six attempts, over more than five minutes of virtual time.
    const auto letter = harness.dead_letters("payments").at(0).dead_letter();
    std::cout << letter->attempts << " attempts in " << harness.elapsed() / 1s << " s: " << letter->reason << '\n';
}
