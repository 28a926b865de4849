#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "app/registry.hpp"
#include "drivers/memory/store.hpp"
#include "harness/saboteur.hpp"

namespace millrace::detail {

/// While it exists, every URL of an app leads to an empty broker in memory, on a clock that only moves when told.
class Sandbox {
public:
    /// Throws if the app is in one already. With dice, its brokers are unreliable, and its log goes to their record.
    explicit Sandbox(std::shared_ptr<Registry> registry, const std::shared_ptr<Dice>& dice = nullptr);
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    const Registry& registry() const { return *registry_; }

    /// Null unless it has dice.
    Saboteur* saboteur() const { return saboteur_.get(); }
    bool crashed() const { return saboteur_ && saboteur_->crashed(); }

    Instant now() const;
    Duration elapsed() const;
    void move_clock_to(Instant time);

    /// Delivers the delayed messages that are due, and says when the next will be.
    Instant tick();

private:
    class VirtualClock;

    struct Broker {
        std::shared_ptr<memory::Store> store;
        std::shared_ptr<Connection> connection;
    };

    std::shared_ptr<Connection> connection_for(const std::string& url);

    const std::shared_ptr<Registry> registry_;
    const std::shared_ptr<VirtualClock> clock_;
    const std::shared_ptr<Saboteur> saboteur_;
    std::mutex mutex_;
    std::map<std::string, Broker> brokers_;  // One for each URL, so that the same name on two stays two queues.
};

}  // namespace millrace::detail
