#include "drivers/aws/consumer.hpp"

#include <algorithm>
#include <list>

#include "drivers/aws/format.hpp"
#include "drivers/aws/leases.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using driver::Backlog;
using std::chrono::seconds;

constexpr std::size_t most_polls = 32;

/// A lease lasts for the queue's own visibility timeout, within these bounds. The upper one is how long the messages
/// of a killed worker stay hidden.
constexpr seconds shortest_term = 3s, longest_term = 20s;

/// Room for only a few messages waits this long for more.
constexpr auto linger = 20ms;

/// A brief reader that has just been given messages is likely to leave, and would have to wait a long poll out. So for
/// this long it gets short ones.
constexpr auto parting = 500ms;

/// The gap after a brief reader's empty poll, in which it can leave at once.
constexpr auto breather = 100ms;

/// Throttling and server errors are routine, so the link is down only after this many in a row.
constexpr int faults_to_bear = 3;

struct Poll {
    std::uint64_t number = 0;
    std::size_t asked = 0;  ///< Zero for a call that only tests the link.
    seconds wait{};
    std::optional<Call> call;
};

struct Probe {
    std::uint64_t ticket = 0;
    std::uint64_t settlements = 0;              ///< The mark of those that it waits for.
    std::optional<std::uint64_t> first_poll{};  ///< The first to start after those were confirmed.
    std::optional<Backlog> backlog{};           ///< What the last poll to end since then has shown.
};

class AwsConsumer final : public driver::Consumer, Task {
public:
    AwsConsumer(Client& client, Topology& topology, const driver::Address& address, driver::Declare declare,
                driver::Inbox& inbox)
        : client_(client), inbox_(inbox), locator_(client, topology, address, declare), leases_(client, inbox) {
        client_.start(*this, client_.lock());
    }

    ~AwsConsumer() override { close({}); }

    void window(driver::Window window) override {
        const auto lock = client_.lock();
        if (window_.messages == 0) {
            width_ = 1;
            last_delivery_ = rest_until_ = {};
        }
        window_ = window;
        client_.wake(lock);
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        const auto lock = client_.lock();
        for (const auto& settlement : settlements) leases_.settle(settlement);
        client_.wake(lock);
    }

    void probe(std::uint64_t ticket) override {
        const auto lock = client_.lock();
        probe_ = {ticket, leases_.mark()};
        if (is_parting(std::chrono::steady_clock::now())) rest_until_ = {};
        client_.wake(lock);
    }

    bool close(Deadline deadline) override {
        auto lock = client_.lock();
        if (!close_by_) close_by_ = deadline;
        window_ = {};
        client_.wake(lock);
        client_.await(*this, lock);
        return clean_;
    }

private:
    std::optional<Instant> step(Instant now) override {
        if (!close_by_ && !given_up_ && now >= resume_at_) locate(now);
        polls_.remove_if([&](Poll& poll) {
            const auto reply = poll.call->take(now);
            if (reply) conclude(poll, *reply, now);
            return reply.has_value();
        });
        if (close_by_) leases_.release_all();

        // A message that we release and take again is one receive nearer to the queue's redrive limit.
        const auto last_call = close_by_ ? std::max(*close_by_, Instant{1s}) - 1s : never;
        const bool hold = target_.redrives && window_.messages == 0 && !polls_.empty() && now < last_call;
        auto next = leases_.step(now, {.hurry = close_by_ || probe_, .hold_releases = hold});
        if (const auto refusal = leases_.take_refusal()) give_up(*refusal);
        if (close_by_) return wind_up(now, std::min(next, hold ? last_call : never));

        if (probe_) answer_probe();
        if (now < resume_at_) return std::min(next, resume_at_);
        return attached_ && !given_up_ ? std::min(next, start_polls(now)) : next;
    }

    /// Abandoning a receive does not end it at SQS, where it would swallow the next message. So each is waited out.
    std::optional<Instant> wind_up(Instant now, Instant next) {
        polls_.remove_if([](const Poll& poll) { return poll.asked == 0 || !poll.call->sent(); });
        const bool done = polls_.empty() && leases_.unconfirmed() == 0;
        if (!done && now < *close_by_) return std::min(next, *close_by_);
        clean_ = leases_.unconfirmed() == 0 && !leases_.spoiled(now);
        polls_.clear();
        leases_.abandon();
        return std::nullopt;
    }

    void locate(Instant now) {
        if (attached_) return;
        if (const auto error = locator_.search()) fail(*error, faults_to_bear, now);
        if (locator_.target() == nullptr) return;
        target_ = *locator_.target();
        target_.visibility = std::clamp(target_.visibility, shortest_term, longest_term);
        leases_.attach(target_.location, target_.visibility);
        attached_ = true;
        set_up();
    }

    void set_up() {
        faults_ = 0;
        if (!std::exchange(up_, true) && !close_by_) inbox_.link(nullptr);
    }

    void give_up(const Error& error) {
        up_ = false;
        if (!std::exchange(given_up_, true) && !close_by_) inbox_.link(&error);
    }

    void fail(const Error& error, int weight, Instant now) {
        // A refused first login is fatal. A later refusal may be a key or a policy in the middle of being changed.
        if (!error.retryable() && !(error.code() == ErrorCode::denied && has_received_)) {
            give_up(error);
            return;
        }
        width_ = 1;
        if (now < resume_at_) return;
        resume_at_ = now + backoff_.next();
        faults_ = std::min(faults_ + weight, faults_to_bear);
        if (faults_ < faults_to_bear || close_by_ || given_up_) return;
        up_ = false;
        const Error down{error.retryable() ? error.code() : ErrorCode::unavailable, error.what()};
        inbox_.link(&down);
    }

    std::size_t room() const {
        // Acks that SQS is not taking must not pile up.
        if (leases_.unconfirmed() > deepest_window) return 0;
        auto taken = leases_.unsettled();
        for (const auto& poll : polls_) taken += poll.asked;
        return window_.messages - std::min<std::size_t>(taken, window_.messages);
    }

    bool is_parting(Instant now) const { return window_.brief && now < last_delivery_ + parting; }

    /// Returns when to look again.
    Instant start_polls(Instant now) {
        if (now < rest_until_) return rest_until_;
        while (polls_.size() < width_) {
            const auto count = std::min(room(), batch_size);
            if (count == 0 && up_) break;
            if (up_ && count < std::min<std::size_t>(batch_size, (window_.messages + 1) / 2)) {
                if (!polls_.empty()) break;
                if (now < last_poll_ + linger) return last_poll_ + linger;
            }
            auto& poll = polls_.emplace_back();
            poll.number = polls_started_++;
            poll.asked = count;
            // After a fault, a short poll tells at once whether it is over.
            poll.wait = faults_ > 0 || is_parting(now) ? 0s : window_.brief ? 1s : client_.settings().poll_wait;
            poll.call.emplace(
                client_,
                count > 0 ? receive_request(target_.location, count, poll.wait, target_.visibility)
                          : queue_request("GetQueueAttributes", target_.location, R"("AttributeNames":["QueueArn"])"),
                now);
            last_poll_ = now;
        }
        return never;
    }

    void conclude(const Poll& poll, const Reply& reply, Instant now) {
        if (reply.failed_with(ErrorCode::not_found)) {
            vanished(*reply.error, now);
        } else if (reply.error && !(poll.asked == 0 && reply.code.starts_with("AccessDenied"))) {
            fail(*reply.error, reply.code.empty() ? faults_to_bear : 1, now);
        } else if (poll.asked == 0) {
            if (!given_up_) set_up();
        } else {
            try {
                take(poll, read_received(reply.body, target_.enveloped, leases_.next_token()), now);
            } catch (const Error&) {
                fail(Error{ErrorCode::unavailable, "the reply to sqs:ReceiveMessage is not JSON"}, 1, now);
            }
        }
    }

    /// The search that follows makes the queue again, or says that it may not.
    void vanished(const Error& why, Instant now) {
        if (!std::exchange(attached_, false) || close_by_) return;
        locator_.forget(why);
        leases_.lose_all();
        resume_at_ = now + backoff_.next();
    }

    void take(const Poll& poll, Received received, Instant now) {
        const auto count = received.handles.size();
        for (auto& handle : received.handles) leases_.add(std::move(handle), now);
        if (given_up_) leases_.release_all();
        if (close_by_ || given_up_) return;
        has_received_ = true;
        backoff_.reset();
        set_up();
        if (count > 0) {
            last_delivery_ = now;
            inbox_.deliver(std::move(received.batch));
        } else if (window_.brief) {
            rest_until_ = now + breather;
        }
        // SQS often gives less than was asked for, even from a long queue.
        width_ = count * 2 > poll.asked ? std::min(width_ + 1, most_polls) : std::max<std::size_t>(width_ / 2, 1);

        if (!probe_ || !probe_->first_poll) return;
        // A short poll asks only some of SQS's servers.
        const bool empty = count == 0 && poll.wait > 0s && poll.number >= *probe_->first_poll;
        probe_->backlog = empty ? Backlog::none : count == poll.asked ? Backlog::some : Backlog::unknown;
    }

    void answer_probe() {
        if (!probe_->first_poll && leases_.confirmed_up_to(probe_->settlements)) probe_->first_poll = polls_started_;
        if (!up_ || !probe_->first_poll) return;
        if (!polls_.empty() && polls_.front().number < *probe_->first_poll) return;
        if (!probe_->backlog && (!polls_.empty() || room() > 0)) return;
        inbox_.probed(probe_->ticket, probe_->backlog.value_or(Backlog::unknown));
        probe_.reset();
    }

    Client& client_;
    driver::Inbox& inbox_;

    // Under the client's lock.
    Locator locator_;
    Target target_;
    Leases leases_;
    driver::Window window_;
    std::list<Poll> polls_;
    std::size_t width_ = 1;  // How many polls the queue has lately been able to feed.
    std::uint64_t polls_started_ = 0;
    std::optional<Probe> probe_;
    net::Backoff backoff_;
    int faults_ = 0;
    Instant resume_at_, rest_until_, last_poll_, last_delivery_;
    std::optional<Deadline> close_by_;
    bool attached_ = false, up_ = false, has_received_ = false, given_up_ = false, clean_ = true;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(Client& client, Topology& topology, const driver::Address& address,
                                                driver::Declare declare, driver::Inbox& inbox) {
    return std::make_unique<AwsConsumer>(client, topology, address, declare, inbox);
}

}  // namespace millrace::aws
