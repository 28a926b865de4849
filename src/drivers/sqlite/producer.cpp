#include "drivers/sqlite/producer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "drivers/sqlite/parcel.hpp"
#include "drivers/sqlite/routes.hpp"
#include "drivers/sqlite/unique.hpp"

namespace millrace::sqlite {
namespace {

using driver::Address;
using driver::Declare;

constexpr std::int64_t most_transaction_bytes = std::int64_t{4} << 20;

// How long sends wait at max_bytes while no room is being made.
constexpr std::chrono::seconds patience{1};

// Callers that block come back as soon as they are answered, and would otherwise fall into two groups that take turns
// at the disk. So a transaction waits for as many sends as were open at the end of the last, if those were few, but for
// no longer than the last took.
constexpr std::size_t most_awaited = 256;
constexpr Duration longest_linger = std::chrono::milliseconds{1};

class Sender final : public Party {
public:
    Sender(Writer& writer, Address address, Declare declare, driver::Outbox& outbox)
        : writer_(writer), address_(std::move(address)), declare_(declare), outbox_(outbox) {}

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) {
        const auto now = std::chrono::system_clock::now();
        {
            const std::scoped_lock lock{mutex_};
            for (const auto& message : messages) {
                const auto send = send_of(message, now, deadline);
                if (const auto error = refusal(send)) {
                    const driver::Receipt receipt{.ticket = message.ticket, .error = &*error};
                    report({&receipt, 1});
                } else {
                    waiting_.add(send);
                    ++open_;
                }
            }
            if (waiting_.sends.size() < awaited_) return;
        }
        writer_.wake();
    }

    // What is open at the deadline is failed by the writer, or by its watchdog.
    void close(Deadline deadline) {
        std::unique_lock lock{mutex_};
        if (!closing_) closing_ = deadline;
        writer_.wake();
        answered_signal_.wait(lock, [&] { return open_ == 0; });
    }

    Declare declares() const override { return declare_; }
    bool listens() const override { return false; }

    bool gather(const Cue& cue) override {
        const std::scoped_lock lock{mutex_};
        if (waiting_.sends.size() < awaited_ && cue.now < linger_until_) return false;
        awaited_ = 0;
        linger_until_ = never;
        turn_began_ = cue.now;
        if (current_.sends.empty()) std::swap(current_, waiting_);
        return !current_.sends.empty() && (!backoff_.failing() || cue.now >= std::min(backoff_.until(), expiry_));
    }

    bool look(Store& store) override {
        const auto& first = current_.sends.front();
        if (first.unique_for) return true;  // A duplicate needs no room.
        if (const auto room = store.room(); first.row.bytes > room && !first.replaces) throw no_room(room);
        return true;
    }

    void write(Store& store) override {
        Routes routes{store, address_, declare_};
        const auto room = store.room();
        std::int64_t bytes = 0;
        std::int64_t keys = 0;
        std::vector<Queue*> admitting;
        std::vector<std::pair<const Row*, Queue*>> later;
        for (const auto& send : begin_writing()) {
            const auto& row = send.row;
            const bool unique = !send.unique_key.empty();
            auto queues = routes.to(row.record.routing_key);
            if (unique && send.unique_for) {
                admitting.assign(queues.begin(), queues.end());
                std::erase_if(admitting, [&](const Queue* queue) { return holds_key(store, *queue, send.unique_key); });
                queues = admitting;
            }
            bytes += row.bytes * std::ssize(queues);
            if (bytes > room && !send.replaces && !queues.empty()) {
                if (written_ == 0) throw no_room(room);
                break;
            }
            for (auto* queue : queues) {
                row.due ? void(later.emplace_back(&row, queue)) : append(store, *queue, row);
                if (unique) hold_key(store, *queue, send.unique_key, send.unique_for.value_or(Duration::zero()));
            }
            keys += unique ? std::ssize(queues) : 0;
            ++written_;
            if (bytes >= most_transaction_bytes) break;
        }
        // In order of due time, each page of their index is visited once.
        std::ranges::sort(later, {}, [](const auto& each) { return std::pair{each.first->due, each.first}; });
        for (const auto& [row, queue] : later) append(store, *queue, *row);
        routes.save();
        if (keys > 0) forget_expired_keys(store, keys);
        store.announce();
    }

    void done() override {
        backoff_.clear();
        stall_.reset();
        taken_ = 0;
        receipts_.clear();
        std::unique_lock lock{mutex_};
        writing_ = false;
        for (auto& send : std::span{current_.sends}.first(std::exchange(written_, 0))) {
            if (!std::exchange(send.answered, true)) receipts_.push_back({.ticket = send.ticket});
        }
        current_.drop_answered();
        if (current_.sends.empty() && receipts_.size() > 1 && open_ <= most_awaited) {
            const auto now = std::chrono::steady_clock::now();
            awaited_ = open_;
            linger_until_ = now + std::min(now - turn_began_, longest_linger);
        }
        lock.unlock();
        report(receipts_);
        lock.lock();
        count_answers(receipts_.size());
    }

    void failed(const Error& error) override {
        const std::scoped_lock lock{mutex_};
        const auto code = error.code() == ErrorCode::not_found ? ErrorCode::unroutable : error.code();
        const Error certain{code, error.what()};
        backoff_.fail();
        const auto now = std::chrono::steady_clock::now();
        const bool stalled = code == ErrorCode::full && stall_ && now - stall_->since >= patience;
        writing_ = false;
        const auto taken = std::min(std::max(taken_, written_), current_.sends.size());
        for (auto& send : std::span{current_.sends}.first(error.may_arrive() ? taken : 0)) send.doubtful = true;
        taken_ = written_ = 0;
        const auto is_over = [&](const Send& send) { return is_late(send, now) || (stalled && !send.replaces); };
        fail(current_, certain, [&](const Send& send) { return !error.retryable() || is_over(send); });
        current_.drop_answered();
        fail_waiting(certain, is_over);
        expiry_ = closing_.value_or(never);
        for (const auto& send : current_.sends) expiry_ = std::min(expiry_, send.deadline);
        if (current_.sends.empty() || stalled) {
            backoff_.clear();
            stall_.reset();
        }
    }

    void overdue() override {
        const std::scoped_lock lock{mutex_};
        const auto error = file_error(ErrorCode::timeout, writer_.settings().path,
                                      "it did not answer in time; check the disk, and who else has the file locked");
        const auto now = std::chrono::steady_clock::now();
        const auto is_over = [&](const Send& send) { return is_late(send, now); };
        fail(current_, writing_ ? error.with_unknown_outcome() : error, is_over);
        fail_waiting(error, is_over);
    }

    Instant wake_at() const override {
        if (backoff_.failing()) return std::min(backoff_.until(), expiry_);
        return more_ && linger_until_ == never ? Instant{} : linger_until_;
    }

    bool retire(LockFile* /*locks*/) override {
        const std::scoped_lock lock{mutex_};
        more_ = !current_.sends.empty() || !waiting_.sends.empty();
        return closing_ && !more_;
    }

private:
    // A wait for room under max_bytes.
    struct Stall {
        Instant since;
        std::int64_t room = 0;  // The most that it has seen.
    };

    // It views `message` and `packed_`.
    Send send_of(const driver::Outgoing& message, std::chrono::system_clock::time_point now, Deadline deadline) {
        Send send{.row = {.record = message.record,
                          .bytes = stored_size(message.record),
                          .published = std::chrono::floor<Timestamp::duration>(now)},
                  .unique_for = message.unique_for,
                  .ticket = message.ticket,
                  .deadline = deadline};
        auto& row = send.row;
        row.record.headers = {};
        row.record.native = {};
        if (message.delay > Duration::zero()) row.due = std::chrono::ceil<WallTime::duration>(now + message.delay);
        send.replaces = message.replaces;
        if (message.record.headers.empty()) return send;
        pack_headers(message.record.headers, packed_);
        row.headers = packed_;
        row.priority = std::clamp(marks::priority_of(message.record), -highest_priority, highest_priority);
        send.unique_key = marks::value_of(message.record, driver::headers::unique);
        return send;
    }

    std::optional<Error> refusal(const Send& send) const {
        if (closing_) return Error{ErrorCode::unavailable, "the producer is closed"};
        const auto size = static_cast<std::size_t>(send.row.bytes);
        auto limit = send.row.record.body.size() > max_body_bytes ? max_body_bytes : 2 * max_body_bytes;
        const auto most = writer_.settings().max_bytes;
        if (most && !send.replaces) limit = std::min<std::size_t>(limit, *most);
        if (size <= limit) return std::nullopt;
        return Error{ErrorCode::too_large,
                     fmt::format("the message is {}, the file allows {}; send a reference to the data instead",
                                 format_bytes(size), format_bytes(limit))};
    }

    // What the watchdog has failed up to here is never written.
    std::span<const Send> begin_writing() {
        const std::scoped_lock lock{mutex_};
        taken_ = std::exchange(written_, 0);
        current_.drop_answered();
        writing_ = true;
        return current_.sends;
    }

    Error no_room(std::int64_t room) {
        if (!stall_ || room > stall_->room) stall_ = Stall{.since = std::chrono::steady_clock::now(), .room = room};
        const auto& settings = writer_.settings();
        return file_error(ErrorCode::full, settings.path,
                          fmt::format("it has reached max_bytes ({}); consume some messages or raise the limit",
                                      format_bytes(settings.max_bytes.value_or(0))));
    }

    // These four need `mutex_`.
    bool is_late(const Send& send, Instant now) const {
        return std::min(send.deadline, closing_.value_or(never)) <= now;
    }

    // It moves no send, because the writer may be reading them.
    template <class Condition>
    bool fail(Parcel& parcel, const Error& error, const Condition& is_over) {
        const auto unknown = error.with_unknown_outcome();
        std::vector<driver::Receipt> receipts;
        for (auto& send : parcel.sends) {
            if (send.answered || !is_over(send)) continue;
            send.answered = true;
            receipts.push_back({.ticket = send.ticket, .error = send.doubtful ? &unknown : &error});
        }
        report(receipts);
        count_answers(receipts.size());
        return !receipts.empty();
    }

    // The rest are copied, since an arena that never empties would grow for as long as the trouble lasts.
    template <class Condition>
    void fail_waiting(const Error& error, const Condition& is_over) {
        if (!fail(waiting_, error, is_over)) return;
        const auto before = std::exchange(waiting_, {});
        for (const auto& send : before.sends) {
            if (!send.answered) waiting_.add(send);
        }
    }

    void count_answers(std::size_t count) {
        open_ -= count;
        if (open_ == 0) answered_signal_.notify_all();
    }

    // Once nothing is open the outbox may be gone.
    void report(std::span<const driver::Receipt> receipts) {
        if (receipts.empty()) return;
        const std::scoped_lock lock{outbox_mutex_};
        outbox_.confirmed(receipts);
    }

    Writer& writer_;
    const Address address_;
    const Declare declare_;

    std::mutex outbox_mutex_;  // Apart from `mutex_`, so that sending goes on while receipts go out.
    driver::Outbox& outbox_;

    std::mutex mutex_;  // Guards this block.
    Parcel waiting_;    // Bounded by the caller's publish window.
    Parcel current_;    // Only the writer moves these, so it reads their rows without the lock.
    std::string packed_;
    std::optional<Deadline> closing_;
    bool writing_ = false;     // Some of `current_` may be on their way to the disk.
    std::size_t open_ = 0;     // Tickets whose receipts have not gone out.
    std::size_t awaited_ = 0;  // Fewer waiting sends than this do not wake the writer, which wakes at `linger_until_`.
    std::condition_variable answered_signal_;

    // The writer's own.
    std::size_t written_ = 0;  // How many of `current_` this turn's latest transaction took.
    std::size_t taken_ = 0;    // The same for an earlier one, whose commit may have failed.
    std::vector<driver::Receipt> receipts_;
    Backoff backoff_;
    std::optional<Stall> stall_;
    Instant expiry_ = never;  // The first deadline, while sends are failing.
    Instant turn_began_{}, linger_until_ = never;
    bool more_ = false;
};

class ProducerHandle final : public driver::Producer {
public:
    explicit ProducerHandle(std::shared_ptr<Sender> sender) : sender_(std::move(sender)) {}
    ProducerHandle(const ProducerHandle&) = delete;
    ProducerHandle& operator=(const ProducerHandle&) = delete;
    ~ProducerHandle() override { sender_->close({}); }

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        sender_->send(messages, deadline);
    }
    void close(Deadline deadline) override { sender_->close(deadline); }

private:
    std::shared_ptr<Sender> sender_;
};

}  // namespace

std::unique_ptr<driver::Producer> make_producer(Writer& writer, const Address& address, Declare declare,
                                                driver::Outbox& outbox) {
    auto sender = std::make_shared<Sender>(writer, address, declare, outbox);
    writer.join(sender);
    return std::make_unique<ProducerHandle>(std::move(sender));
}

}  // namespace millrace::sqlite
