#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace millrace::net {

/// What a consumer has been told. The settlements are those since the last look, and the rest is the latest.
struct Orders {
    driver::Window window{};
    std::vector<driver::Settlement> settlements{};
    std::optional<std::uint64_t> probe{};  ///< A ticket that has no answer yet. The loop's thread clears it.
    bool closing = false;
};

/// Carries a consumer's orders from any thread to the loop's, and the outcome of closing back.
class OrderBox {
public:
    /// Does nothing once it is closing, and then says false.
    template <class Change>
    bool post(const Change& change) {
        const std::scoped_lock lock{mutex_};
        if (mail_.closing) return false;
        change(mail_);
        return true;
    }

    void collect(Orders& orders) {
        const std::scoped_lock lock{mutex_};
        orders.window = mail_.window;
        orders.closing = mail_.closing;
        if (mail_.probe) orders.probe = std::exchange(mail_.probe, std::nullopt);
        orders.settlements.clear();
        orders.settlements.swap(mail_.settlements);
    }

    /// Whether the broker is sure to have every settlement. The first word stands.
    void end(bool sure) {
        const std::scoped_lock lock{mutex_};
        if (!sure_) sure_ = sure;
        ended_.notify_all();
    }

    bool await_end(Deadline deadline) {
        std::unique_lock lock{mutex_};
        ended_.wait_until(lock, deadline, [this] { return sure_.has_value(); });
        return sure_.value_or(false);
    }

private:
    std::mutex mutex_;
    std::condition_variable ended_;
    Orders mail_;
    std::optional<bool> sure_;
};

}  // namespace millrace::net
