// One slot keeps many messages going, by finishing each on another thread.

#include <millrace/millrace.hpp>

#include <future>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

int main(int argc, char** argv) {
    std::vector<std::future<void>> downloads;

    millrace::App app;
    app.queue("downloads", {.prefetch = 100});
    app.on("downloads", [&](const std::string& address, millrace::Context& context) {
        downloads.push_back(std::async(std::launch::async, [address, completion = context.defer()]() mutable {
            std::this_thread::sleep_for(100ms);  // As if fetching it.
            std::cout << "fetched " + address + '\n';
            completion.complete();
        }));
        std::erase_if(downloads, [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    });
    return app.run(argc, argv);
}
