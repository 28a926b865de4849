#include "meter.hpp"

#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

namespace bench {
namespace {

using namespace std::chrono_literals;

std::atomic<std::int64_t> allocations_so_far = 0;

Seconds seconds_of(timeval time) { return time.tv_sec * 1s + time.tv_usec * 1us; }

}  // namespace

Usage Usage::now(int who) {
    rusage used{};
    getrusage(who, &used);
    return {.wall = Clock::now().time_since_epoch(),
            .cpu = seconds_of(used.ru_utime) + seconds_of(used.ru_stime),
            .allocations = allocations_so_far,
            .sleeps = used.ru_nvcsw};
}

Usage Usage::operator-(const Usage& earlier) const {
    return {wall - earlier.wall, cpu - earlier.cpu, allocations - earlier.allocations, sleeps - earlier.sleeps};
}

Usage Course::finish() {
    auto last = last_.get_future();
    for (std::int64_t seen = 0; last.wait_for(30s) == std::future_status::timeout;) {
        if (std::exchange(seen, counted_) != counted_) continue;
        throw std::runtime_error{"only " + std::to_string(seen) + " of " + std::to_string(messages_) + " came"};
    }
    return last.get() - first_.get_future().get();
}

}  // namespace bench

// Inlined, these would make g++ take `free` for a mismatch with `new`.
[[gnu::noinline]] void* operator new(std::size_t size) {
    bench::allocations_so_far.fetch_add(1, std::memory_order_relaxed);
    if (void* memory = std::malloc(size)) return memory;
    throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
