#pragma once

#include <millrace/driver.hpp>

#include <atomic>
#include <memory>
#include <vector>

#include "harness/dice.hpp"

namespace millrace::detail {

/// Stands between a worker and its brokers, and deals out a simulation's faults. The harness's thread opens and closes
/// the worker's consumers and calls this; any thread may publish.
class Saboteur : public std::enable_shared_from_this<Saboteur> {
public:
    explicit Saboteur(std::shared_ptr<Dice> dice) : dice_(std::move(dice)) {}

    Dice& dice() const { return *dice_; }

    std::unique_ptr<driver::Driver> wrap(std::unique_ptr<driver::Driver> reliable);

    /// Passes on what the brokers have sent, as far as the worker has room. False if there was nothing.
    bool deliver();

    /// Once it is true, the brokers hear no more from this worker.
    bool crashed() const { return crashed_; }
    void revive() { crashed_ = false; }

private:
    class Consumer;  // NOLINT(*-virtual-class-destructor): it is final
    class Producer;  // NOLINT(*-virtual-class-destructor): it is final
    class Driver;

    const std::shared_ptr<Dice> dice_;
    std::vector<Consumer*> consumers_;
    std::atomic<bool> crashed_ = false;
};

}  // namespace millrace::detail
