#pragma once

// What the publisher and the worker share: the message, the names of the queues, and the ledger.

#include <millrace/fields.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace torture {

struct Task {
    std::int64_t id{};   ///< Unique, and rising within a key.
    std::string kind{};  ///< plain, onward (its handler publishes it again), reject or ordered.
    std::string key{};
    int failures{};  ///< How many attempts fail before one is let through.
};
MILLRACE_FIELDS(Task, id, kind, key, failures)

inline std::string setting(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

/// The broker's name for a handle.
inline std::string destination(const std::string& handle) {
    const bool fifo = handle == "ordered" && setting("MILLRACE_URL").starts_with("sqs:");
    return setting("TORTURE_PREFIX") + handle + (fifo ? ".fifo" : "");
}

/// Adds a line to the file that all processes share, whose order is therefore the order of events. It is in the kernel
/// when this returns. The width divides a page, since kill -9 can tear a write only between pages.
inline void record(std::string_view event, const Task& task) {
    constexpr std::size_t width = 64;
    static const int ledger = ::open(setting("TORTURE_LEDGER").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    auto line = std::string{event} + ' ' + std::to_string(task.id) + ' ' + task.kind + ' ' + task.key;
    line.resize(width, ' ');
    line.back() = '\n';
    if (::write(ledger, line.data(), width) != static_cast<ssize_t>(width)) std::abort();
}

/// Tells the director that this process is ready for signals.
inline void record_start() { record("started", {.id = ::getpid(), .kind = "-", .key = "-"}); }

}  // namespace torture
