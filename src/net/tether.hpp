#pragma once

#include <mutex>
#include <optional>

#include "net/link.hpp"

namespace millrace::net {

/// A Link that other threads own. Destroying it is `cut`.
class Tether {
public:
    Tether(Loop& loop, Broker& broker) : loop_(loop), broker_(broker) {}
    ~Tether() { cut(); }
    Tether(const Tether&) = delete;
    Tether& operator=(const Tether&) = delete;

    /// Blocks. The protocol is called from now until `cut` returns.
    void start(Protocol& protocol) {
        loop_.call([&] {
            const std::scoped_lock lock{mutex_};
            link_.emplace(loop_, broker_, protocol).wake(Hurry::yes);
        });
    }

    void wake(Hurry hurry) {
        const std::scoped_lock lock{mutex_};
        if (link_) link_->wake(hurry);
    }

    /// Blocks, and closes the connection. A step that was asked for earlier comes first.
    void cut() {
        loop_.call([this] {
            const std::scoped_lock lock{mutex_};
            link_.reset();
        });
    }

private:
    Loop& loop_;
    Broker& broker_;
    std::mutex mutex_;
    std::optional<Link> link_;
};

}  // namespace millrace::net
