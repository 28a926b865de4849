#include "client/receiver.hpp"

#include <algorithm>
#include <limits>

#include "core/clock.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t bytes_at_a_time = std::size_t{32} << 20U;

/// How long a broker that cannot say that it is empty must be silent before we settle for what we have.
constexpr auto lull = 200ms;

/// How long we wait, past the caller's time, for the broker to say what it has ready.
constexpr auto patience = 2s;

}  // namespace

Receiver::Receiver(driver::Driver& driver, const driver::Address& address, driver::Declare declare, Duration timeout)
    : timeout_(timeout), consumer_(driver.consume(address, declare, *this)) {}

Receiver::~Receiver() { consumer_->close(deadline_in(timeout_)); }

void Receiver::subscribe() {
    Lock lock{mutex_};
    changed_.wait_until(lock, deadline_in(timeout_), [this] { return up_ || given_up(); });
    if (!up_) throw Error{down_.value_or(Error{ErrorCode::timeout, "the broker did not answer a subscription"})};
}

std::vector<driver::Batch> Receiver::take(std::size_t max, Duration wait) {
    subscribe();
    const auto deadline = deadline_in(wait);
    Lock lock{mutex_};
    if (!changed_.wait_until(lock, deadline, [this] { return !taking_; })) return {};
    taking_ = true;

    max = std::min<std::size_t>(max, std::numeric_limits<std::int32_t>::max());
    const driver::Window window{static_cast<std::uint32_t>(unsettled_.size() + max), unsettled_bytes_ + bytes_at_a_time,
                                true};
    lock.unlock();
    consumer_->window(window);
    lock.lock();
    gather(lock, max, deadline);
    lock.unlock();
    consumer_->window({});
    lock.lock();
    round_trip(lock, deadline_in(up_ ? patience : 0s));

    std::vector<driver::Batch> taken;
    while (taken.size() < max && !arrived_.empty()) {
        const auto& item = taken.emplace_back(arrived_.pop_front()).items.front();
        unsettled_.emplace(item.token, item.record.body.size());
        unsettled_bytes_ += item.record.body.size();
    }
    release_arrived(lock);
    taking_ = false;
    changed_.notify_all();
    // An empty result must mean an empty queue, not a missing broker.
    if (taken.empty() && down_) throw Error{*down_};
    return taken;
}

void Receiver::gather(Lock& lock, std::size_t max, Deadline deadline) {
    while (arrived_.size() < max && !given_up()) {
        changed_.wait_until(lock, deadline, [this] { return !arrived_.empty() || given_up(); });
        const auto ticket = probe(lock);
        const auto answered = [&] { return probes_answered_ >= ticket || arrived_.size() >= max || !up_; };
        if (!changed_.wait_until(lock, deadline_in(patience), answered)) return;
        if (arrived_.size() >= max) return;
        if (const auto seen = arrived_.size(); backlog_ != driver::Backlog::none && up_) {
            if (changed_.wait_until(lock, deadline_in(lull), [&] { return arrived_.size() > seen; })) continue;
        }
        if (!arrived_.empty() || std::chrono::steady_clock::now() >= deadline) return;
    }
}

std::uint64_t Receiver::probe(Lock& lock) {
    const auto ticket = ++probes_sent_;
    lock.unlock();
    consumer_->probe(ticket);
    lock.lock();
    return ticket;
}

bool Receiver::round_trip(Lock& lock, Deadline deadline) {
    const auto ticket = probe(lock);
    changed_.wait_until(lock, deadline, [&] { return probes_answered_ >= ticket || given_up(); });
    return probes_answered_ >= ticket;
}

void Receiver::release_arrived(Lock& lock) {
    std::vector<driver::Settlement> surplus;
    while (!arrived_.empty()) {
        surplus.push_back({arrived_.pop_front().items.front().token, driver::Settlement::Verb::release});
    }
    if (surplus.empty()) return;
    lock.unlock();
    consumer_->settle(surplus);
    lock.lock();
}

void Receiver::settle(driver::Settlement settlement) {
    {
        const Lock lock{mutex_};
        const auto found = unsettled_.find(settlement.token);
        if (found == unsettled_.end()) return;  // The broker has taken it back.
        unsettled_bytes_ -= found->second;
        unsettled_.erase(found);
    }
    consumer_->settle({&settlement, 1});
}

void Receiver::flush() {
    Lock lock{mutex_};
    if (round_trip(lock, deadline_in(timeout_))) return;
    throw Error{down_.value_or(Error{ErrorCode::timeout, "the broker did not answer"})};
}

void Receiver::link(const Error* down) noexcept {
    const Lock lock{mutex_};
    up_ = down == nullptr;
    down_ = up_ ? std::nullopt : std::optional{*down};
    changed_.notify_all();
}

void Receiver::deliver(driver::Batch batch) noexcept {
    const Lock lock{mutex_};
    arrived_.push_back(std::move(batch));
    changed_.notify_all();
}

void Receiver::lost(driver::Token first, driver::Token last) noexcept {
    const Lock lock{mutex_};
    arrived_.erase_if([&](const auto& item) { return first <= item.token && item.token <= last; });
    for (auto at = unsettled_.lower_bound(first); at != unsettled_.end() && at->first <= last;) {
        unsettled_bytes_ -= at->second;
        at = unsettled_.erase(at);
    }
}

void Receiver::probed(std::uint64_t ticket, driver::Backlog backlog) noexcept {
    const Lock lock{mutex_};
    probes_answered_ = std::max(probes_answered_, ticket);
    backlog_ = backlog;
    changed_.notify_all();
}

}  // namespace millrace::detail
