// Publishes a seeded mix of tasks at a steady pace, and records which were confirmed. It ends at SIGTERM or at COUNT.
// SIGUSR1 makes it send a second's worth at once.
//
//   torture_publisher NUMBER SEED PER_SECOND COUNT

#include <millrace/broker.hpp>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <random>
#include <vector>

#include "workload.hpp"

namespace {

using torture::Task;

constexpr std::int64_t ids_per_publisher =
    1'000'000'000;  // Publishers count from 1, which keeps ids clear of process ids.
constexpr int bursts_per_second = 20;
constexpr unsigned keys = 40;

/// Each publisher has keys of its own, since nothing orders the messages of two.
Task make_task(std::int64_t publisher, std::int64_t index, std::mt19937_64& random) {
    const auto one_in = [&](unsigned count) { return random() % count == 0; };
    Task task{.id = (publisher * ids_per_publisher) + index, .kind = "plain"};
    task.key = std::to_string(publisher) + '-' + std::to_string(random() % keys);
    if (one_in(3)) {
        task.kind = "ordered";
    } else if (one_in(10)) {
        task.kind = "onward";
    } else if (one_in(200)) {
        task.kind = "reject";
    }
    if (one_in(50)) task.failures = one_in(3) ? 2 : 1;
    return task;
}

void publish(const millrace::Queue& queue, const Task& task) {
    queue.publish_async(task, {.key = task.key}, [task](const millrace::Error* error) {
        if (error != nullptr) std::cerr << error->what() << '\n';
        torture::record(error == nullptr ? "confirmed" : "failed", task);
    });
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words{argv + 1, argv + argc};
    const auto number = std::stoll(words.at(0));
    std::mt19937_64 random{(std::stoull(words.at(1)) << 16U) + static_cast<std::uint64_t>(number)};
    const auto rate = std::stoll(words.at(2));
    const auto count = std::stoll(words.at(3));

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    const auto broker = millrace::connect(torture::setting("MILLRACE_URL"));
    const auto work = broker.queue(torture::destination("work"));
    const auto ordered = broker.queue(torture::destination("ordered"));
    work.declare();
    ordered.declare();
    torture::record_start();

    const timespec pause{.tv_sec = 0, .tv_nsec = 1'000'000'000 / bursts_per_second};
    for (std::int64_t index = 0; index < count;) {
        const int signal = sigtimedwait(&signals, nullptr, &pause);
        if (signal == SIGTERM) break;
        const auto burst = signal == SIGUSR1 ? rate : (rate + bursts_per_second - 1) / bursts_per_second;
        for (const auto end = std::min(count, index + burst); index < end; ++index) {
            const auto task = make_task(number, index, random);
            publish(task.kind == "ordered" ? ordered : work, task);
        }
    }
    work.flush();
    ordered.flush();
}
