#pragma once

#include <millrace/driver.hpp>
#include <millrace/handle.hpp>

#include <semaphore.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "client/unreported.hpp"

namespace millrace::detail {

/// A publisher's open tickets, and who is to hear of each. One keeps its place in the window until its callback has
/// run, so slow callbacks slow the sender. Any thread may use it.
class Ledger final : public driver::Outbox {  // NOLINT(*-virtual-class-destructor): never deleted as an Outbox
public:
    /// Who is told of a receipt.
    enum class Listener : bool {
        ours,   ///< Called on the driver's thread under our lock, so it only takes note.
        users,  ///< Called on a thread of its own. Without a callback, a failure is kept for `flush`.
    };

    /// Whether to wait for room in the window. Those who do not are bounded some other way.
    enum class Room : bool { overdraw, wait };

    /// A thread that blocks for one receipt. It is woken under no lock, or it would only block again.
    class Waiter {
    public:
        Waiter() { sem_init(&answered_, 0, 0); }
        Waiter(const Waiter&) = delete;
        Waiter& operator=(const Waiter&) = delete;
        ~Waiter() { sem_destroy(&answered_); }

        /// Whether tickets that nobody blocks for were open before it, so that it may be held back with them.
        bool is_behind_stream() const { return behind_stream_; }

        /// Throws the receipt's error.
        void wait();

    private:
        friend Ledger;
        sem_t answered_{};  // Unlike the standard's, it may be destroyed as soon as its wait has returned.
        std::unique_ptr<Error> error_;
        Waiter* next_ = nullptr;
        bool behind_stream_ = false;
    };

    explicit Ledger(std::string context) : context_(std::move(context)) {}

    void resize(std::size_t window);

    std::uint64_t open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done);
    std::uint64_t open(std::size_t bytes, Waiter& waiter);

    void confirmed(std::span<const driver::Receipt> receipts) noexcept override { close(receipts, context_); }

    /// Errors are told with `context`, unless that is empty.
    void close(std::span<const driver::Receipt> receipts, std::string_view context);

    /// The callback thread's work, until `shut`.
    void call_back();
    void shut();

    bool has_unconfirmed();

    /// For the receipts and callbacks of the tickets that are open now; false if the deadline came first.
    bool wait(Deadline deadline);

    std::exception_ptr take_unreported();
    std::exception_ptr peek_unreported();

private:
    struct Ticket {
        PublishCallback done;
        Waiter* waiter = nullptr;
        std::size_t bytes = 0;
        std::thread::id sender;
        Listener listener = Listener::ours;
        bool confirmed = false;
    };

    struct Call {
        PublishCallback done;
        std::size_t bytes = 0;
        std::unique_ptr<Error> error;
    };

    Ticket& ticket_at(std::uint64_t number) { return ring_[number & (ring_.size() - 1)]; }
    void resize_ring(std::size_t size);
    Ticket& add_ticket(std::size_t bytes);
    bool on_callback_thread() const { return callback_thread_ == std::this_thread::get_id(); }
    bool has_ample_room() const;
    void announce();

    const std::string context_;

    std::mutex mutex_;  // Guards all below.
    std::condition_variable room_, progress_, work_;
    std::vector<Ticket> ring_ = std::vector<Ticket>(1);  // Its size is a power of two.
    std::uint64_t first_ticket_ = 1, next_ticket_ = 1;
    std::size_t window_ = 1, count_ = 0, bytes_ = 0, waiters_ = 0;
    std::vector<Call> calls_;
    std::uint64_t calls_queued_ = 0, calls_made_ = 0;
    Unreported unreported_;
    std::thread::id callback_thread_;
    bool closed_ = false;
};

}  // namespace millrace::detail
