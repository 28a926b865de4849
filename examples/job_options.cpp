// Priorities, unique keys and a backoff function.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

int main() {
    millrace::App app;
    const auto reindex = [](const std::string& shop) { std::cout << "reindexing " << shop << '\n'; };
    app.job("reindex", reindex, {.retry = {.backoff = [](int attempt) { return attempt * 10s; }}});

    millrace::test::Harness harness{app};  // In place of a worker and its broker.
    app.enqueue("reindex", "the bakery", {.delay = 1s, .unique = "bakery"});
    app.enqueue("reindex", "the bakery", {.delay = 1s, .unique = "bakery"});  // Dropped: the first is waiting.
    app.enqueue("reindex", "the chemist", {.delay = 1s, .priority = millrace::Priority::high});
    harness.drain();
}
