#include "drivers/sqlite/producer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/arena.hpp"
#include "core/binding.hpp"
#include "core/text.hpp"
#include "drivers/sqlite/messages.hpp"

namespace millrace::sqlite {
namespace {

using driver::Address;
using driver::Declare;

constexpr std::int64_t most_transaction_bytes = std::int64_t{4} << 20;
constexpr std::size_t first_arena_bytes = std::size_t{16} << 10;

// About what a row takes beyond its fields.
constexpr std::int64_t row_overhead = 32;

struct Send {
    Row row;
    std::int64_t bytes = 0;
    std::uint64_t ticket = 0;
    Deadline deadline;
};

// Messages in call order, with the bytes that they view.
struct Parcel {
    std::unique_ptr<Arena> arena;
    std::vector<Send> sends;
};

class Sender final : public Party {
public:
    Sender(Writer& writer, Address address, Declare declare, driver::Outbox& outbox)
        : writer_(writer), address_(std::move(address)), declare_(declare), outbox_(outbox) {}

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) {
        const auto now = std::chrono::system_clock::now();
        {
            const std::scoped_lock lock{mutex_};
            for (const auto& message : messages) {
                if (const auto error = refusal(message.record)) {
                    const driver::Receipt receipt{.ticket = message.ticket, .error = &*error};
                    report({&receipt, 1});
                } else {
                    keep(message, now, deadline);
                }
            }
        }
        writer_.wake();
    }

    // The writer is never away for long, so it can be left to fail what is open at the deadline.
    void close(Deadline deadline) {
        std::unique_lock lock{mutex_};
        if (!closing_) closing_ = deadline;
        writer_.wake();
        retired_signal_.wait(lock, [&] { return retired_; });
    }

    Declare declares() const override { return declare_; }
    bool listens() const override { return false; }

    bool gather(const Cue& cue) override {
        const std::scoped_lock lock{mutex_};
        if (current_.sends.empty()) std::swap(current_, waiting_);
        return !current_.sends.empty() && (!backoff_.failing() || cue.now >= std::min(backoff_.until(), expiry_));
    }

    bool look(Store& store) override {
        if (store.room() < current_.sends.front().bytes) throw no_room();
        return true;
    }

    void write(Store& store) override {
        auto groups = destinations(store);
        for (auto& group : groups) promote(store, group.queue);
        const auto room = store.room();
        std::int64_t bytes = 0;
        std::optional<std::string_view> routed_by;
        std::vector<Queue*> queues;
        written_ = 0;
        for (const auto& [row, size, ticket, deadline] : current_.sends) {
            if (routed_by != row.record.routing_key) queues = route(groups, routed_by.emplace(row.record.routing_key));
            bytes += size * std::ssize(queues);
            if (bytes > room) break;
            for (auto* queue : queues) append(store, *queue, row);
            ++written_;
            if (bytes >= most_transaction_bytes) break;
        }
        if (written_ == 0) throw no_room();
        for (const auto& group : groups) save(store, group.queue);
        store.announce();
    }

    void done() override {
        backoff_.clear();
        doubtful_ -= std::min(doubtful_, written_);
        receipts_.clear();
        for (const auto& send : std::span{current_.sends}.first(written_)) receipts_.push_back({.ticket = send.ticket});
        current_.sends.erase(current_.sends.begin(), current_.sends.begin() + std::ssize(receipts_));
        if (current_.sends.empty()) current_.arena.reset();
        report(receipts_);
    }

    void failed(const Error& error) override {
        if (error.may_arrive()) doubtful_ = std::max(doubtful_, written_);
        const auto code = error.code() == ErrorCode::not_found ? ErrorCode::unroutable : error.code();
        const Error certain{code, error.what()};
        backoff_.fail();
        const auto now = std::chrono::steady_clock::now();
        const std::scoped_lock lock{mutex_};
        const auto cutoff = closing_.value_or(never) <= now ? never : now;
        expiry_ = closing_.value_or(never);
        doubtful_ = expire(current_, error.retryable() ? cutoff : never, certain, doubtful_);
        expire(waiting_, cutoff, certain, 0);
        if (current_.sends.empty()) backoff_.clear();
    }

    Instant wake_at() const override {
        if (backoff_.failing()) return std::min(backoff_.until(), expiry_);
        return more_ ? Instant{} : never;
    }

    bool retire(LockFile* /*locks*/) override {
        const std::scoped_lock lock{mutex_};
        more_ = !current_.sends.empty() || !waiting_.sends.empty();
        retired_ = closing_ && !more_;
        if (retired_) retired_signal_.notify_all();
        return retired_;
    }

private:
    std::optional<Error> refusal(const driver::Record& record) const {
        if (closing_) return Error{ErrorCode::unavailable, "the producer is closed"};
        const auto size = Arena::size_of(record);
        auto limit = record.body.size() > max_body_bytes ? max_body_bytes : 2 * max_body_bytes;
        if (const auto most = writer_.settings().max_bytes) limit = std::min<std::size_t>(limit, *most);
        if (size <= limit) return std::nullopt;
        return Error{ErrorCode::too_large,
                     fmt::format("the message is {}, the file allows {}; send a reference to the data instead",
                                 format_bytes(size), format_bytes(limit))};
    }

    void keep(const driver::Outgoing& message, std::chrono::system_clock::time_point now, Deadline deadline) {
        if (!waiting_.arena) waiting_.arena = std::make_unique<Arena>(first_arena_bytes);
        auto record = message.record;
        pack_headers(std::exchange(record.headers, {}), packed_);
        record.native = {};
        Row row{.record = waiting_.arena->keep(record),
                .headers = waiting_.arena->keep(packed_),
                .published = std::chrono::floor<Timestamp::duration>(now),
                .due = {}};
        if (message.delay > Duration::zero()) row.due = std::chrono::ceil<WallTime::duration>(now + message.delay);
        const auto bytes = static_cast<std::int64_t>(Arena::size_of(record) + packed_.size()) + row_overhead;
        waiting_.sends.push_back({.row = row, .bytes = bytes, .ticket = message.ticket, .deadline = deadline});
    }

    Error no_room() const {
        const auto& settings = writer_.settings();
        return file_error(ErrorCode::full, settings.path,
                          fmt::format("it has reached max_bytes ({}); consume some messages or raise the limit",
                                      format_bytes(settings.max_bytes.value_or(0))));
    }

    std::vector<Group> destinations(Store& store) const {
        const bool topic = address_.kind == Address::Kind::topic;
        const auto exists = [&] { return topic ? topic_exists(store, address_.name) : !!find_queue(store, address_); };
        if (declare_ == Declare::yes && !exists()) declare(store, address_);
        if (topic && exists()) return groups_of(store, address_.name);
        if (const auto queue = find_queue(store, address_)) return {{.queue = *queue, .bindings = {}}};
        throw not_found(store, address_);
    }

    static std::vector<Queue*> route(std::vector<Group>& groups, std::string_view routing_key) {
        std::vector<Queue*> queues;
        for (auto& group : groups) {
            if (binds(group.bindings, routing_key)) queues.push_back(&group.queue);
        }
        return queues;
    }

    // Fails the sends whose deadline is `cutoff` or before. The first `doubtful` may be in the file; this gives how
    // many of those are left.
    std::size_t expire(Parcel& parcel, Instant cutoff, const Error& error, std::size_t doubtful) {
        const auto unknown = error.with_unknown_outcome();
        std::size_t left = 0;
        receipts_.clear();
        for (std::size_t i = 0; i < parcel.sends.size(); ++i) {
            const auto& send = parcel.sends[i];
            if (send.deadline <= cutoff) {
                receipts_.push_back({.ticket = send.ticket, .error = i < doubtful ? &unknown : &error});
            } else {
                expiry_ = std::min(expiry_, send.deadline);
                if (i < doubtful) ++left;
            }
        }
        std::erase_if(parcel.sends, [&](const Send& send) { return send.deadline <= cutoff; });
        if (parcel.sends.empty()) parcel.arena.reset();
        if (!receipts_.empty()) report(receipts_);
        return left;
    }

    void report(std::span<const driver::Receipt> receipts) {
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
    std::string packed_;
    std::optional<Deadline> closing_;
    bool retired_ = false;
    std::condition_variable retired_signal_;

    // The writer's own.
    Parcel current_;
    std::size_t written_ = 0;   // How many of `current_` the latest transaction took.
    std::size_t doubtful_ = 0;  // How many were in a commit that failed.
    std::vector<driver::Receipt> receipts_;
    Backoff backoff_;
    Instant expiry_ = never;  // The first deadline, while sends are failing.
    bool more_ = false;
};

class Handle final : public driver::Producer {
public:
    explicit Handle(std::shared_ptr<Sender> sender) : sender_(std::move(sender)) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() override { sender_->close({}); }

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
    return std::make_unique<Handle>(std::move(sender));
}

}  // namespace millrace::sqlite
