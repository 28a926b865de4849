#pragma once

// An event loop, and the timers and sockets that run on it. Only loop.cpp sees Asio.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <system_error>

#include "core/clock.hpp"

namespace millrace::net {

using Task = std::function<void()>;

/// One thread, with every signal blocked, that runs tasks in order. Destroying it drops the tasks that have not run.
class Loop {
public:
    Loop();
    ~Loop();

    /// Any thread. The task must not throw.
    void post(Task task);

    /// The same, and blocks until the task has run. Not from the loop's own thread.
    void call(const Task& task);

private:
    friend class Timer;
    friend class Socket;
    struct State;
    std::unique_ptr<State> state_;
};

/// Used and destroyed on its loop's thread. It never rings once destroyed.
class Timer {
public:
    Timer(Loop& loop, Task ring);

    /// Rings at `time`, unless it is set to ring sooner. Moving a timer costs more than a needless ring.
    void ring_by(Instant time);

private:
    struct State;
    std::shared_ptr<State> state_;
};

/// A non-blocking TCP socket, used and destroyed on its loop's thread. No callback runs once it is destroyed, and any
/// callback may destroy it.
class Socket {
public:
    /// Tries each of the host's addresses, and then calls `connected`. `ready` answers the two `await` calls.
    Socket(Loop& loop, const std::string& host, std::uint16_t port, std::function<void(std::error_code)> connected,
           Task ready);
    ~Socket();
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    int descriptor() const;

    /// These do nothing if the same wait is already open.
    void await_readable();
    void await_writable();

    /// Less input than this does not make the socket readable, or wake the loop. It can still be read.
    void set_low_water(int bytes);

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace millrace::net
