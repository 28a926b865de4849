#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace millrace::detail {

/// A connection's private reply queue, and the callers that wait on it. Any thread may use it.
class Replies final : driver::Inbox {
public:
    /// One request. All but its names are guarded by the mutex of its Replies.
    struct Call {
        std::string reply_to, correlation_id;
        std::optional<driver::Batch> reply;
        std::optional<Error> error;
        std::condition_variable changed;
    };

    explicit Replies(driver::Driver& driver);
    Replies(const Replies&) = delete;
    Replies& operator=(const Replies&) = delete;
    ~Replies();

    /// Blocks until the queue is there, or throws.
    std::shared_ptr<Call> open(Deadline deadline);

    void fail(Call& call, const Error& error);

    /// Blocks. True once the call has its reply or its error, neither of which then changes.
    bool wait(Call& call, Deadline deadline);

    /// A reply that comes later is dropped.
    void close(const Call& call);

private:
    using Lock = std::unique_lock<std::mutex>;

    void link(const Error* down) noexcept override;
    void deliver(driver::Batch batch) noexcept override;
    void lost(driver::Token /*first*/, driver::Token /*last*/) noexcept override {}
    void probed(std::uint64_t /*ticket*/, driver::Backlog /*backlog*/) noexcept override {}

    void send_acks(Lock& lock);

    const std::string id_prefix_;

    std::mutex mutex_;  // Guards all below but the consumer, which is never called under it.
    std::condition_variable linked_;
    bool up_ = false;
    std::optional<Error> down_;
    std::uint64_t link_changes_ = 0, calls_made_ = 0;
    std::map<std::string, std::shared_ptr<Call>, std::less<>> calls_;
    std::vector<driver::Settlement> acks_;  // An Inbox may not call its driver, so callers send these.

    std::unique_ptr<driver::Consumer> consumer_;
};

}  // namespace millrace::detail
