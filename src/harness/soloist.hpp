#pragma once

#include <cstddef>
#include <functional>

#include "harness/sandbox.hpp"
#include "runtime/supervisor.hpp"

namespace millrace::detail {

/// A worker in a sandbox, all of whose threads are played in turn by the caller's.
class Soloist {
public:
    /// Throws Error for the mistakes that `App::start` would.
    explicit Soloist(const Sandbox& sandbox);
    Soloist(const Soloist&) = delete;
    Soloist& operator=(const Soloist&) = delete;
    ~Soloist();

    Supervisor& supervisor() { return supervisor_; }

    /// Gives each slot a turn, of so many tasks at most. False if none had any.
    bool work(std::size_t tasks);

private:
    void call_thread_hooks(std::function<void(int)> ThreadHook::* which) const;

    const Sandbox& sandbox_;
    Supervisor supervisor_;
};

}  // namespace millrace::detail
