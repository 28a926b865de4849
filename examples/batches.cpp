// Many messages in one call, as for a bulk insert. Each still has its own result.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

struct Reading {
    std::string sensor;
    double degrees;
};
MILLRACE_FIELDS(Reading, sensor, degrees)

void store(std::span<const Reading> readings, millrace::BatchContext& batch) {
    for (std::size_t i = 0; i < readings.size(); ++i) {
        if (readings[i].degrees < -273) {
            batch.fail(i, "that is below absolute zero");
        } else {
            std::cout << "stored " << readings[i].sensor << '\n';
        }
    }
}

int main(int argc, char** argv) {
    millrace::App app;
    app.queue("readings", {.retry = {.attempts = 2, .backoff = 100ms}});
    app.on_batch("readings", store, {.max = 500, .wait = 20ms});
    return app.run(argc, argv);
}
