#include "client/replies.hpp"

#include <utility>

#include "core/clock.hpp"
#include "core/marks.hpp"
#include "core/random_name.hpp"

namespace millrace::detail {
namespace {

constexpr driver::Window reply_window{.messages = 128, .bytes = std::size_t{64} << 20U};

void fail_unless_answered(Replies::Call& call, const Error& error) {
    if (call.reply || call.error) return;
    call.error = error;
    call.changed.notify_one();
}

}  // namespace

Replies::Replies(driver::Driver& driver)
    : id_prefix_(random_name() + '-'),
      consumer_(driver.consume({.kind = driver::Address::Kind::replies}, driver::Declare::yes, *this)) {
    consumer_->window(reply_window);
}

Replies::~Replies() { consumer_->close(deadline_in(std::chrono::seconds{1})); }

std::shared_ptr<Replies::Call> Replies::open(Deadline deadline) {
    auto call = std::make_shared<Call>();
    Lock lock{mutex_};
    // The address is asked for outside the lock, and is of no use if the link has changed meanwhile.
    for (std::optional<std::uint64_t> asked_at; asked_at != link_changes_;) {
        linked_.wait_until(lock, deadline, [this] { return up_ || (down_ && !down_->retryable()); });
        if (!up_) throw Error{down_.value_or(Error{ErrorCode::timeout, "the broker did not make a reply queue"})};
        asked_at = link_changes_;
        lock.unlock();
        call->reply_to = consumer_->reply_address();
        lock.lock();
    }
    call->correlation_id = id_prefix_ + std::to_string(++calls_made_);
    calls_.emplace(call->correlation_id, call);
    return call;
}

void Replies::fail(Call& call, const Error& error) {
    const Lock lock{mutex_};
    fail_unless_answered(call, error);
}

bool Replies::wait(Call& call, Deadline deadline) {
    const auto answered = [&] { return call.reply || call.error; };
    Lock lock{mutex_};
    while (call.changed.wait_until(lock, deadline, [&] { return answered() || !acks_.empty(); })) {
        send_acks(lock);
        if (answered()) return true;
    }
    return false;
}

void Replies::close(const Call& call) {
    const Lock lock{mutex_};
    calls_.erase(call.correlation_id);
}

void Replies::send_acks(Lock& lock) {
    if (acks_.empty()) return;
    const auto acks = std::exchange(acks_, {});
    lock.unlock();
    consumer_->settle(acks);
    lock.lock();
}

void Replies::link(const Error* down) noexcept {
    const Lock lock{mutex_};
    ++link_changes_;
    up_ = down == nullptr;
    down_ = up_ ? std::nullopt : std::optional{*down};
    linked_.notify_all();
    if (up_) return;
    const auto error = down->with_context("the reply queue was lost").with_unknown_outcome();
    for (const auto& [id, call] : calls_) fail_unless_answered(*call, error);
}

void Replies::deliver(driver::Batch batch) noexcept {
    const Lock lock{mutex_};
    bool strays = false;
    for (const auto& item : batch.items) {
        acks_.push_back({item.token, driver::Settlement::Verb::ack});
        const auto found = calls_.find(marks::value_of(item.record, driver::headers::correlation_id));
        if (found == calls_.end() || found->second->reply || found->second->error) {
            strays = true;
            continue;
        }
        found->second->reply = driver::Batch{{&item, 1}, batch.storage};
        found->second->changed.notify_one();
    }
    // Late replies must not fill the window in front of those that are awaited.
    if (!strays) return;
    for (const auto& [id, call] : calls_) call->changed.notify_one();
}

}  // namespace millrace::detail
