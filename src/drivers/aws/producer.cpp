#include "drivers/aws/producer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <list>
#include <set>

#include "core/random_name.hpp"
#include "core/text.hpp"
#include "drivers/aws/format.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using driver::Address;

constexpr std::size_t most_sends = 32;

/// While a send is under way, a batch that is not full waits this long for more.
constexpr auto send_linger = 5ms;

struct Pending {
    Entry entry{};
    std::uint64_t ticket = 0;
    Deadline deadline{};
    bool may_arrive = false;  ///< An earlier try may have got through.
    bool alone = false;       ///< Its batch was refused whole, so it must find out whether it was to blame.
    bool failed = false;      ///< Its time ran out while it was in a batch, and it has its receipt.
};

struct Send {
    std::vector<Pending> messages;
    std::optional<Call> call;
};

class AwsProducer final : public driver::Producer, Task {
public:
    AwsProducer(Client& client, Topology& topology, const Address& address, driver::Declare declare,
                driver::Outbox& outbox)
        : client_(client),
          outbox_(outbox),
          locator_(client, topology, address, declare),
          shape_{.service = address.kind == Address::Kind::topic ? Service::sns : Service::sqs,
                 .to_group = address.kind == Address::Kind::group,
                 .dead = address.dead_letters,
                 .max_bytes = locator_.target() != nullptr ? locator_.target()->max_bytes : largest_queue_message} {
        try {
            shape_.fifo = name_of(address, client.settings()).fifo();
        } catch (const Error&) {
            // The search for the target will say the same, to each message.
        }
        client_.start(*this, client_.lock());
    }

    ~AwsProducer() override { close({}); }

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        for (const auto& message : messages) {
            const auto unique = shape_.fifo ? fmt::format("{}-{}", name_, ++count_) : "";
            Pending pending{encode(message, shape_, unique), message.ticket, deadline};
            const auto lock = client_.lock();
            if (over_) {
                finish(pending, Error{ErrorCode::unavailable, "the connection is closed"});
                continue;
            }
            waiting_.push_back(std::move(pending));
            const bool fills_batch = waiting_.size() % batch_size == 0 && sends_.size() < most_sends;
            if (waiting_.size() == 1 || fills_batch || deadline < next_expiry_) client_.wake(lock);
            next_expiry_ = std::min(next_expiry_, deadline);
        }
    }

    void hurry() override {
        const auto lock = client_.lock();
        hurried_ = !waiting_.empty();
        if (hurried_) client_.wake(lock);
    }

    void close(Deadline deadline) override {
        auto lock = client_.lock();
        close_by_ = std::min(close_by_.value_or(never), deadline);
        next_expiry_ = std::min(next_expiry_, deadline);
        client_.wake(lock);
        client_.await(*this, lock);
    }

private:
    std::optional<Instant> step(Instant now) override {
        sends_.remove_if([&](Send& send) {
            const auto reply = send.call->take(now);
            if (reply) conclude(send, *reply, now);
            return reply.has_value();
        });
        if (now >= next_expiry_) expire(now);
        if (!waiting_.empty() && now >= resume_at_) locate(now);
        const auto next = locator_.target() != nullptr && now >= resume_at_ ? dispatch(now) : never;
        report();
        over_ = close_by_ && waiting_.empty() && sends_.empty();
        if (over_) return std::nullopt;
        return std::min({next, next_expiry_, now < resume_at_ ? resume_at_ : never});
    }

    void locate(Instant now) {
        const auto error = locator_.search();
        if (!error) return;
        if (error->retryable()) {
            pause(*error, now);
            return;
        }
        const auto code = error->code() == ErrorCode::not_found ? ErrorCode::unroutable : error->code();
        for (auto& message : waiting_) finish(message, Error{code, error->what()});
        waiting_.clear();
    }

    void pause(const Error& why, Instant now) {
        trouble_ = Error{why.retryable() ? why.code() : ErrorCode::unavailable, why.what()};
        if (now >= resume_at_) resume_at_ = now + backoff_.next();
    }

    void forget_trouble() {
        trouble_.reset();
        backoff_.reset();
        resume_at_ = {};
    }

    /// Returns when to look again.
    Instant dispatch(Instant now) {
        // One request finds out whether the trouble is over.
        while (!waiting_.empty() && sends_.size() < (trouble_ ? 1 : most_sends)) {
            const bool worth_waiting = waiting_.size() < batch_size && !sends_.empty() && !close_by_ && !hurried_;
            if (worth_waiting && now < last_send_ + send_linger) return last_send_ + send_linger;
            auto messages = take_batch();
            if (messages.empty()) break;
            std::vector<const Entry*> entries(messages.size());
            std::ranges::transform(messages, entries.begin(), [](const Pending& message) { return &message.entry; });
            auto request = send_request(shape_.service, locator_.target()->location, entries);
            auto& send = sends_.emplace_back();
            send.messages = std::move(messages);
            send.call.emplace(client_, std::move(request), now);
            last_send_ = now;
            hurried_ = hurried_ && !waiting_.empty();
        }
        return never;
    }

    /// A FIFO group has one message under way at a time: entries of a batch fail one by one, and the second try of one
    /// would land behind its followers.
    std::vector<Pending> take_batch() {
        const auto limit = locator_.target()->max_bytes;
        const auto batch_limit = shape_.service == Service::sqs ? largest_queue_message : limit;
        std::vector<Pending> batch;
        batch.reserve(batch_size);
        std::size_t bytes = 0;
        for (auto at = waiting_.begin(); at != waiting_.end() && batch.size() < batch_size;) {
            if (at->entry.bytes > limit) {
                finish(*at, too_large(at->entry.bytes, limit));
                at = waiting_.erase(at);
                continue;
            }
            if (!batch.empty() && (bytes + at->entry.bytes > batch_limit || at->alone || batch[0].alone)) break;
            if (shape_.fifo && !busy_groups_.insert(at->entry.group).second) {
                ++at;
                continue;
            }
            bytes += at->entry.bytes;
            batch.push_back(std::move(*at));
            at = waiting_.erase(at);
        }
        return batch;
    }

    static Error too_large(std::size_t bytes, std::size_t limit) {
        return {ErrorCode::too_large,
                fmt::format("with its attributes and any base64 the message is {} bytes, and the limit is {}; send a "
                            "reference to the data instead",
                            bytes, limit)};
    }

    void conclude(Send& send, const Reply& reply, Instant now) {
        auto results = read_batch(reply, shape_.service, send.messages.size());
        const bool vanished = reply.failed_with(ErrorCode::not_found);
        const bool blame_unclear = results.size() > 1 && (reply.failed_with(ErrorCode::invalid_argument) ||
                                                          reply.failed_with(ErrorCode::too_large));
        if (vanished) locator_.forget(*reply.error);
        if (std::ranges::count(results, false, &std::optional<Error>::has_value) > 0) forget_trouble();
        std::vector<Pending> again;
        for (std::size_t i = 0; i < results.size(); ++i) {
            auto& message = send.messages[i];
            auto& error = results[i];
            busy_groups_.erase(message.entry.group);
            if (message.failed) continue;
            message.may_arrive = message.may_arrive || (error && error->may_arrive());
            if (error && (error->retryable() || vanished || blame_unclear)) {
                if (!blame_unclear) pause(*error, now);
                message.alone = message.alone || blame_unclear;
                again.push_back(std::move(message));
            } else if (error) {
                finish(message, *error);
            } else {
                receipts_.push_back({message.ticket});
            }
        }
        waiting_.insert(waiting_.begin(), std::move_iterator{again.begin()}, std::move_iterator{again.end()});
    }

    void expire(Instant now) {
        next_expiry_ = never;
        const auto why = trouble_.value_or(Error{ErrorCode::timeout, "AWS did not confirm it in time"});
        const auto is_late = [&](const Pending& message) {
            const auto deadline = std::min(message.deadline, close_by_.value_or(never));
            if (deadline > now) next_expiry_ = std::min(next_expiry_, deadline);
            return deadline <= now;
        };
        sends_.remove_if([&](Send& send) {
            // A request that goes on for the sake of others takes the late messages with it.
            const bool goes_on = !std::ranges::all_of(send.messages, is_late);
            for (auto& message : send.messages) {
                if (!goes_on) busy_groups_.erase(message.entry.group);
                if (message.failed || !is_late(message)) continue;
                message.may_arrive = message.may_arrive || goes_on || send.call->sent();
                finish(message, why);
            }
            return !goes_on;
        });
        std::erase_if(waiting_, [&](Pending& message) {
            if (is_late(message)) finish(message, why);
            return message.failed;
        });
        // The next message starts afresh, or it might spend all its time on another's wait.
        if (waiting_.empty() && sends_.empty()) forget_trouble();
    }

    void finish(Pending& message, const Error& error) {
        message.failed = true;
        const auto told = message.may_arrive ? error.with_unknown_outcome() : error;
        const driver::Receipt receipt{message.ticket, &told};
        outbox_.confirmed({&receipt, 1});
    }

    void report() {
        if (!receipts_.empty()) outbox_.confirmed(receipts_);
        receipts_.clear();
    }

    Client& client_;
    driver::Outbox& outbox_;
    Locator locator_;
    Shape shape_;
    const std::string name_ = random_name();
    std::atomic<std::uint64_t> count_ = 0;

    // Under the client's lock.
    std::deque<Pending> waiting_;
    std::list<Send> sends_;
    std::set<std::string> busy_groups_;
    std::vector<driver::Receipt> receipts_;
    std::optional<Error> trouble_;
    net::Backoff backoff_;
    Instant last_send_, resume_at_, next_expiry_ = never;
    std::optional<Deadline> close_by_;
    bool hurried_ = false, over_ = false;
};

}  // namespace

std::unique_ptr<driver::Producer> make_producer(Client& client, Topology& topology, const Address& address,
                                                driver::Declare declare, driver::Outbox& outbox) {
    return std::make_unique<AwsProducer>(client, topology, address, declare, outbox);
}

}  // namespace millrace::aws
