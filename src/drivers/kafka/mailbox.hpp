#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "drivers/kafka/threads.hpp"

namespace millrace::kafka {

/// What the runtime has asked of a consumer.
struct Orders {
    driver::Window window{};
    std::vector<driver::Settlement> settlements{};
    std::uint64_t probe = 0;
    std::optional<Deadline> close{};
};

/// Stands between a consumer and its thread, which may be stuck in librdkafka long after `close` has had to return.
class Mailbox final : public driver::Inbox {  // NOLINT(*-virtual-class-destructor): never deleted as an Inbox
public:
    explicit Mailbox(driver::Inbox& inbox) : inbox_(&inbox) {}

    template <class Edit>
    void order(Edit edit) {
        {
            const std::scoped_lock lock{orders_mutex_};
            if (orders_.close) return;
            edit(orders_);
        }
        bell.ring();
    }

    /// Brings `orders` up to date, replacing its settlements with the new ones.
    void read(Orders& orders) {
        orders.settlements.clear();
        const std::scoped_lock lock{orders_mutex_};
        orders.settlements.swap(orders_.settlements);
        orders.window = orders_.window;
        orders.probe = orders_.probe;
        orders.close = orders_.close;
    }

    bool close(Deadline deadline) {
        order([&](Orders& orders) { orders.close = deadline; });
        closing.request_stop();
        std::unique_lock lock{mutex_};
        if (std::exchange(inbox_, nullptr) == nullptr) return committed_.value_or(false);
        changed_.wait_until(lock, deadline, [this] { return left_; });
        return committed_.value_or(false);
    }

    /// The thread's last words: whether all that was settled is on the broker, and whether it has left the group yet.
    void closed(bool committed, bool left) {
        const std::scoped_lock lock{mutex_};
        committed_ = committed;
        left_ = left;
        changed_.notify_all();
    }

    void link(const Error* down) noexcept override { tell(&Inbox::link, down); }
    void deliver(driver::Batch batch) noexcept override { tell(&Inbox::deliver, std::move(batch)); }
    void lost(driver::Token first, driver::Token last) noexcept override { tell(&Inbox::lost, first, last); }
    void probed(std::uint64_t ticket, driver::Backlog backlog) noexcept override {
        tell(&Inbox::probed, ticket, backlog);
    }

    Bell bell;
    std::stop_source closing;

private:
    template <class Method, class... Arguments>
    void tell(Method method, Arguments... arguments) {
        const std::scoped_lock lock{mutex_};
        if (inbox_ != nullptr) (inbox_->*method)(std::move(arguments)...);
    }

    std::mutex orders_mutex_;
    Orders orders_;

    std::mutex mutex_;  // Guards all below.
    std::condition_variable changed_;
    driver::Inbox* inbox_;
    std::optional<bool> committed_;
    bool left_ = false;
};

}  // namespace millrace::kafka
