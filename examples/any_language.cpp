// Commands as handlers, beside one in C++. Run it in this folder.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

int main(int argc, char** argv) {
    millrace::App app;

    app.queue("names", {.timeout = 30s});
    app.on("names", [](const std::string& name) { std::cout << "C++ saw " << name << '\n' << std::flush; });
    app.on("names", millrace::exec({"commands/greet.sh"}));

    app.queue("orders", {.concurrency = 4});
    app.on("orders", millrace::exec({"python3", "commands/charge.py"}, {.stream = true}));

    app.queue("amounts");
    app.on_batch("amounts", millrace::exec_batch({"commands/total.py"}), {.max = 100});

    return app.run(argc, argv);
}
