// A nightly job, watched on a virtual clock across the night that Lisbon's clocks go forward.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

int main() {
    millrace::App app;
    app.job("backup", [](const std::string& database, millrace::Context& context) {
        std::cout << millrace::format_timestamp(context.now()) << " backing up " << database << '\n';
    });
    app.schedule("backup", "30 1 30,31 mar *", "orders", {.zone = "Europe/Lisbon"});

    millrace::test::Harness harness{app};  // In production: return app.run(argc, argv);
    harness.advance(100 * 24h);
}
