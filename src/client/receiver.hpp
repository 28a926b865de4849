#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/batch_queue.hpp"

namespace millrace::detail {

/// One-off receiving from one address. Between calls its window is shut, so it hoards nothing. Any thread may use it.
class Receiver final : driver::Inbox {
public:
    /// `timeout` bounds each wait for the broker to answer.
    Receiver(driver::Driver& driver, const driver::Address& address, driver::Declare declare, Duration timeout);
    Receiver(const Receiver&) = delete;
    Receiver& operator=(const Receiver&) = delete;
    ~Receiver();

    /// Blocks until it is subscribed, or throws.
    void subscribe();

    /// Blocks. Gives what is ready, up to `max`, as batches of one. The wait for the first starts once it is
    /// subscribed.
    std::vector<driver::Batch> take(std::size_t max, Duration wait);

    void settle(driver::Settlement settlement);

    /// Blocks until what was settled has reached the broker, or throws.
    void flush();

private:
    using Lock = std::unique_lock<std::mutex>;

    void link(const Error* down) noexcept override;
    void deliver(driver::Batch batch) noexcept override;
    void lost(driver::Token first, driver::Token last) noexcept override;
    void probed(std::uint64_t ticket, driver::Backlog backlog) noexcept override;

    void gather(Lock& lock, std::size_t max, Deadline deadline);
    std::uint64_t probe(Lock& lock);
    bool round_trip(Lock& lock, Deadline deadline);
    void release_arrived(Lock& lock);
    bool given_up() const { return down_ && !down_->retryable(); }

    const Duration timeout_;

    std::mutex mutex_;  // Guards all below but the consumer, which is never called under it.
    std::condition_variable changed_;
    bool up_ = false;
    std::optional<Error> down_;
    bool taking_ = false;
    BatchQueue arrived_;
    std::map<driver::Token, std::size_t> unsettled_;  // Handed out, with their sizes.
    std::size_t unsettled_bytes_ = 0;
    std::uint64_t probes_sent_ = 0, probes_answered_ = 0;
    driver::Backlog backlog_ = driver::Backlog::unknown;

    std::unique_ptr<driver::Consumer> consumer_;
};

}  // namespace millrace::detail
