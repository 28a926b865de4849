#include "client/publisher.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <condition_variable>
#include <deque>
#include <utility>

#include "client/unreported.hpp"
#include "core/clock.hpp"
#include "core/random_name.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t window_bytes = std::size_t{16} << 20U;

}  // namespace

/// The open tickets. One keeps its place in the window until its callback has run, so slow callbacks slow the sender.
class Publisher::Ledger final : public driver::Outbox {
public:
    explicit Ledger(std::string context) : context_(std::move(context)) {}

    void resize(std::size_t window) {
        const std::scoped_lock lock{mutex_};
        window_ = std::max<std::size_t>(window, 1);
    }

    std::uint64_t open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done) {
        std::unique_lock lock{mutex_};
        // A callback that publishes must not wait for room that only its own return would make.
        if (room == Room::wait && (count_ >= window_ || bytes_ >= window_bytes) && !on_callback_thread()) {
            room_.wait(lock, [this] { return has_ample_room(); });
        }
        ++count_;
        bytes_ += bytes;
        tickets_.push_back({std::move(done), bytes, std::this_thread::get_id(), listener});
        return first_ticket_ + tickets_.size() - 1;
    }

    void confirmed(std::span<const driver::Receipt> receipts) noexcept override { close(receipts, context_); }

    /// Errors are told with `context`, unless that is empty.
    void close(std::span<const driver::Receipt> receipts, std::string_view context) {
        const std::scoped_lock lock{mutex_};
        for (const auto& receipt : receipts) {
            auto& ticket = tickets_[receipt.ticket - first_ticket_];
            std::unique_ptr<Error> error;
            if (receipt.error != nullptr) {
                error =
                    std::make_unique<Error>(context.empty() ? *receipt.error : receipt.error->with_context(context));
            }
            ticket.confirmed = true;
            if (ticket.done && ticket.listener == Listener::users) {
                calls_.push_back({std::exchange(ticket.done, {}), ticket.bytes, std::move(error)});
                ++calls_queued_;
                continue;
            }
            if (ticket.done) {
                std::exchange(ticket.done, {})(error.get());
            } else if (error) {
                unreported_.add(ticket.sender, std::make_exception_ptr(*error));
            }
            --count_;
            bytes_ -= ticket.bytes;
        }
        for (; !tickets_.empty() && tickets_.front().confirmed; ++first_ticket_) tickets_.pop_front();
        if (!calls_.empty()) work_.notify_one();
        announce();
    }

    /// The callback thread's work, until `shut`.
    void call_back() {
        std::vector<Call> calls;
        std::unique_lock lock{mutex_};
        callback_thread_ = std::this_thread::get_id();
        while (true) {
            work_.wait(lock, [this] { return closed_ || !calls_.empty(); });
            if (calls_.empty()) return;
            calls.swap(calls_);
            lock.unlock();
            const auto count = calls.size();
            std::size_t bytes = 0;
            std::exception_ptr thrown;
            for (const auto& call : calls) {
                bytes += call.bytes;
                try {
                    call.done(call.error.get());
                } catch (...) {
                    if (!thrown) thrown = std::current_exception();
                }
            }
            calls.clear();
            lock.lock();
            if (thrown) unreported_.add(callback_thread_, std::move(thrown));
            count_ -= count;
            bytes_ -= bytes;
            calls_made_ += count;
            announce();
        }
    }

    bool wait(Deadline deadline) {
        std::unique_lock lock{mutex_};
        if (on_callback_thread())
            throw Error{ErrorCode::invalid_argument, "a publish callback cannot flush its handle"};
        const auto tickets = first_ticket_ + tickets_.size();
        if (!progress_.wait_until(lock, deadline, [&] { return first_ticket_ >= tickets; })) return false;
        const auto calls = calls_queued_;
        return progress_.wait_until(lock, deadline, [&] { return calls_made_ >= calls; });
    }

    std::exception_ptr take_unreported() {
        const std::scoped_lock lock{mutex_};
        return unreported_.take();
    }

    std::exception_ptr peek_unreported() {
        const std::scoped_lock lock{mutex_};
        return unreported_.peek();
    }

    void shut() {
        const std::scoped_lock lock{mutex_};
        closed_ = true;
        work_.notify_one();
    }

private:
    struct Ticket {
        PublishCallback done;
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

    bool on_callback_thread() const { return callback_thread_ == std::this_thread::get_id(); }

    // A blocked sender sleeps until it can send a run of messages, rather than waking for each receipt.
    bool has_ample_room() const { return count_ <= window_ * 3 / 4 && bytes_ <= window_bytes * 3 / 4; }

    void announce() {
        if (has_ample_room()) room_.notify_all();
        progress_.notify_all();
    }

    const std::string context_;

    std::mutex mutex_;  // Guards all below.
    std::condition_variable room_, progress_, work_;
    std::deque<Ticket> tickets_;
    std::uint64_t first_ticket_ = 1;
    std::size_t window_ = 1, count_ = 0, bytes_ = 0;
    std::vector<Call> calls_;
    std::uint64_t calls_queued_ = 0, calls_made_ = 0;
    Unreported unreported_;
    std::thread::id callback_thread_;
    bool closed_ = false;
};

Publisher::Publisher(driver::Driver& driver, const driver::Address& address, driver::Declare declare,
                     std::string context, Duration timeout)
    : ledger_(std::make_shared<Ledger>(std::move(context))),
      producer_(driver.produce(address, declare, *ledger_)),
      timeout_(timeout),
      id_prefix_(random_name() + '-') {}

Publisher::~Publisher() {
    producer_->close(deadline_in(timeout_));
    producer_.reset();
    ledger_->shut();
    if (callback_thread_.get_id() == std::this_thread::get_id()) {
        callback_thread_.detach();  // It cannot join itself. It owns the ledger, and ends with its last callback.
    } else if (callback_thread_.joinable()) {
        callback_thread_.join();
    }
}

void Publisher::fit(const driver::Capabilities& capabilities) {
    ledger_->resize(capabilities.publish_window);
    assigns_ids_ = !capabilities.assigns_ids;
}

std::uint64_t Publisher::open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done) {
    if (listener == Listener::users && done) {
        std::call_once(started_, [this] { callback_thread_ = std::thread{&Ledger::call_back, ledger_}; });
    }
    return ledger_->open(bytes, room, listener, std::move(done));
}

void Publisher::fail(const Error& error, PublishCallback done) {
    const driver::Receipt receipt{open(0, Room::wait, Listener::users, std::move(done)), &error};
    ledger_->close({&receipt, 1}, "");
}

void Publisher::send(driver::Outgoing message, Room room, Listener listener, PublishCallback done) {
    message.ticket = open(message.record.body.size(), room, listener, std::move(done));
    std::array<char, 48> id;  // NOLINT(*-member-init): written before it is read
    if (message.record.id.empty() && assigns_ids_) {
        char* digits = std::ranges::copy(id_prefix_, id.data()).out;
        message.record.id = {id.data(), std::to_chars(digits, id.data() + id.size(), message.ticket).ptr};
    }
    producer_->send({&message, 1}, deadline_in(timeout_));
}

void Publisher::send_and_wait(const driver::Outgoing& message) {
    struct {
        std::mutex mutex;
        std::condition_variable changed;
        std::optional<Error> error;
        bool answered = false;
    } reply;
    send(message, Room::overdraw, Listener::ours, [&reply](const Error* error) {
        const std::scoped_lock lock{reply.mutex};
        if (error != nullptr) reply.error = *error;
        reply.answered = true;
        reply.changed.notify_one();
    });
    std::unique_lock lock{reply.mutex};
    reply.changed.wait(lock, [&] { return reply.answered; });
    if (reply.error) throw Error{*reply.error};
}

bool Publisher::wait(Deadline deadline) { return ledger_->wait(deadline); }

std::exception_ptr Publisher::unreported() { return ledger_->peek_unreported(); }

void Publisher::throw_unreported() {
    if (const auto failure = ledger_->take_unreported()) std::rethrow_exception(failure);
}

}  // namespace millrace::detail
