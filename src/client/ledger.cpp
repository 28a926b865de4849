#include "client/ledger.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

constexpr std::size_t window_bytes = std::size_t{16} << 20U;

/// One ticket that stays open long makes the ring grow past any window.
constexpr std::size_t longest_kept_ring = 32768;

}  // namespace

void Ledger::Waiter::wait() {
    while (sem_wait(&answered_) != 0) {  // A signal has come.
    }
    if (error_) throw Error{*error_};
}

void Ledger::resize(std::size_t window) {
    const std::scoped_lock lock{mutex_};
    window_ = std::max<std::size_t>(window, 1);
}

void Ledger::resize_ring(std::size_t size) {
    auto old = std::exchange(ring_, std::vector<Ticket>(size));
    for (auto number = first_ticket_; number < next_ticket_; ++number)
        ticket_at(number) = std::move(old[number % old.size()]);
}

Ledger::Ticket& Ledger::add_ticket(std::size_t bytes) {
    if (next_ticket_ - first_ticket_ == ring_.size()) resize_ring(2 * ring_.size());
    ++count_;
    bytes_ += bytes;
    auto& ticket = ticket_at(next_ticket_++);
    ticket.bytes = bytes;
    ticket.confirmed = false;
    return ticket;
}

std::uint64_t Ledger::open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done) {
    std::unique_lock lock{mutex_};
    // A callback that publishes must not wait for room that only its own return would make.
    if (room == Room::wait && (count_ >= window_ || bytes_ >= window_bytes) && !on_callback_thread()) {
        room_.wait(lock, [this] { return has_ample_room(); });
    }
    auto& ticket = add_ticket(bytes);
    if (done) ticket.done = std::move(done);
    ticket.sender = std::this_thread::get_id();
    ticket.listener = listener;
    return next_ticket_ - 1;
}

std::uint64_t Ledger::open(std::size_t bytes, Waiter& waiter) {
    const std::scoped_lock lock{mutex_};
    waiter.behind_stream_ = count_ > waiters_++;
    add_ticket(bytes).waiter = &waiter;
    return next_ticket_ - 1;
}

void Ledger::close(std::span<const driver::Receipt> receipts, std::string_view context) {
    Waiter* answered = nullptr;
    std::unique_lock lock{mutex_};
    for (const auto& receipt : receipts) {
        auto& ticket = ticket_at(receipt.ticket);
        std::unique_ptr<Error> error;
        if (receipt.error != nullptr)
            error = std::make_unique<Error>(context.empty() ? *receipt.error : receipt.error->with_context(context));
        ticket.confirmed = true;
        if (ticket.done && ticket.listener == Listener::users) {
            calls_.emplace_back(std::exchange(ticket.done, {}), ticket.bytes, std::move(error));
            ++calls_queued_;
            continue;
        }
        if (auto* waiter = std::exchange(ticket.waiter, nullptr)) {
            --waiters_;
            waiter->error_ = std::move(error);
            waiter->next_ = std::exchange(answered, waiter);
        } else if (ticket.done) {
            std::exchange(ticket.done, {})(error.get());
        } else if (error) {
            unreported_.add(ticket.sender, std::make_exception_ptr(*error));
        }
        --count_;
        bytes_ -= ticket.bytes;
    }
    while (first_ticket_ < next_ticket_ && ticket_at(first_ticket_).confirmed) ++first_ticket_;
    if (ring_.size() > longest_kept_ring && next_ticket_ - first_ticket_ <= longest_kept_ring / 2)
        resize_ring(longest_kept_ring);
    if (!calls_.empty()) work_.notify_one();
    announce();
    lock.unlock();
    while (answered != nullptr) sem_post(&std::exchange(answered, answered->next_)->answered_);
}

void Ledger::call_back() {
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

void Ledger::shut() {
    const std::scoped_lock lock{mutex_};
    closed_ = true;
    work_.notify_one();
}

bool Ledger::has_unconfirmed() {
    const std::scoped_lock lock{mutex_};
    return first_ticket_ < next_ticket_;
}

bool Ledger::wait(Deadline deadline) {
    std::unique_lock lock{mutex_};
    if (on_callback_thread()) throw Error{ErrorCode::invalid_argument, "a publish callback cannot flush its handle"};
    const auto tickets = next_ticket_;
    if (!progress_.wait_until(lock, deadline, [&] { return first_ticket_ >= tickets; })) return false;
    const auto calls = calls_queued_;
    return progress_.wait_until(lock, deadline, [&] { return calls_made_ >= calls; });
}

std::exception_ptr Ledger::take_unreported() {
    const std::scoped_lock lock{mutex_};
    return unreported_.take();
}

std::exception_ptr Ledger::peek_unreported() {
    const std::scoped_lock lock{mutex_};
    return unreported_.peek();
}

// A blocked sender sleeps until it can send a run of messages, rather than waking for each receipt.
bool Ledger::has_ample_room() const { return count_ <= window_ * 3 / 4 && bytes_ <= window_bytes * 3 / 4; }

void Ledger::announce() {
    if (has_ample_room()) room_.notify_all();
    progress_.notify_all();
}

}  // namespace millrace::detail
