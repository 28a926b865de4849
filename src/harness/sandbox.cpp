#include "harness/sandbox.hpp"

#include <algorithm>

#include "drivers/memory/driver.hpp"

namespace millrace::detail {

class Sandbox::VirtualClock final : public Clock {
public:
    Instant now() const override { return start + elapsed.load(); }

    Timestamp wall() const override {
        return std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} +
               std::chrono::floor<std::chrono::milliseconds>(elapsed.load());
    }

    static constexpr Instant start{std::chrono::hours{1}};
    std::atomic<Duration> elapsed{};
};

Sandbox::Sandbox(std::shared_ptr<Registry> registry, const std::shared_ptr<Dice>& dice)
    : registry_(std::move(registry)),
      clock_(std::make_shared<VirtualClock>()),
      saboteur_(dice ? std::make_shared<Saboteur>(dice) : nullptr) {
    if (registry_->brokers()->substituted()) throw Error{ErrorCode::invalid_argument, "this app has a Harness already"};
    registry_->substitute([this](const std::string& url) { return connection_for(url); });
    if (!dice) return;
    registry_->log().capture([dice](const LogRecord& record) {
        if (record.level != LogLevel::info) dice->note(record.handle + ": " + record.text);
    });
}

Sandbox::~Sandbox() {
    registry_->log().capture(nullptr);
    registry_->substitute(nullptr);
}

Instant Sandbox::now() const { return clock_->now(); }
Duration Sandbox::elapsed() const { return clock_->elapsed; }

void Sandbox::move_clock_to(Instant time) {
    clock_->elapsed = std::max(time, now()) - VirtualClock::start;
    if (saboteur_) saboteur_->dice().set_time(elapsed());
}

std::shared_ptr<Connection> Sandbox::connection_for(const std::string& url) {
    const std::scoped_lock lock{mutex_};
    auto& broker = brokers_[url];
    if (!broker.store) {
        broker.store = std::make_shared<memory::Store>(clock_);
        const auto make_driver = [&](const Url&) {
            auto driver = memory::make_stand_in(broker.store);
            return saboteur_ ? saboteur_->wrap(std::move(driver)) : std::move(driver);
        };
        broker.connection = std::make_shared<Connection>("memory:", make_driver, clock_);
    }
    return broker.connection;
}

Instant Sandbox::tick() {
    const std::scoped_lock lock{mutex_};
    auto next = never;
    for (const auto& [url, broker] : brokers_) next = std::min(next, broker.store->tick());
    return next;
}

}  // namespace millrace::detail
