#include "drivers/amqp/consumer.hpp"

#include <mutex>
#include <utility>

#include "core/random_name.hpp"
#include "drivers/amqp/attach.hpp"
#include "drivers/amqp/subscription.hpp"
#include "net/backoff.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;

/// Takes orders from any thread, and on the loop's thread keeps one Subscription alive to carry them out.
class Consumer final : public driver::Consumer, private Tenant {
public:
    Consumer(Connection& connection, driver::Address address, driver::Declare declare, driver::Inbox& inbox)
        : connection_(connection),
          session_(connection.session()),
          declare_(declare),
          inbox_(inbox),
          address_(std::move(address)),
          fault_(session_.settings().fault_in(address_)) {
        name_reply_queue();
        connection_.admit(*this);
    }

    ~Consumer() override { close({}); }

    void window(driver::Window window) override {
        order(net::Hurry::yes, [&](Orders& orders) { orders.window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        order(net::Hurry::no, [&](Orders& orders) {
            orders.settlements.insert(orders.settlements.end(), settlements.begin(), settlements.end());
        });
    }

    void probe(std::uint64_t ticket) override {
        order(net::Hurry::yes, [&](Orders& orders) { orders.probe = ticket; });
    }

    bool close(Deadline deadline) override {
        order(net::Hurry::yes, [](Orders& orders) { orders.closing = true; });
        box_.await_end(deadline);
        std::call_once(evicted_, [this] { connection_.evict(*this); });
        return box_.await_end({});
    }

    std::string reply_address() override {
        const std::scoped_lock lock{mutex_};
        return reply_address_;
    }

private:
    /// Anew for each connection, since the broker may not have noticed that the last one is gone.
    void name_reply_queue() {
        if (address_.kind != driver::Address::Kind::replies) return;
        address_.name = std::string{reply_queue_prefix} + random_name();
        address_.ephemeral = true;
        const std::scoped_lock lock{mutex_};
        reply_address_ = address_.name;
    }

    template <class Change>
    void order(net::Hurry hurry, const Change& change) {
        if (box_.post(change)) connection_.wake(hurry);
    }

    Wish step(Instant now) override {
        box_.collect(orders_);
        if (orders_.closing) {
            const auto ready = subscription_ ? subscription_->wind_down(orders_, now) : now;
            if (now < ready) return {.wake = ready, .pace = 0s};
            wind_up();
            return {.pace = stopped_ ? std::nullopt : std::optional{0s}};
        }
        if (fault_) give_up(*std::exchange(fault_, std::nullopt));
        if (subscription_ && subscription_->failure()) recover(Error{*subscription_->failure()}, now);
        if (!stopped_ && !subscription_ && session_.is_open() && now >= retry_at_) attach(now);
        if (stopped_) return {};

        auto wish =
            subscription_ ? subscription_->step(orders_, now) : Wish{.wake = now < retry_at_ ? retry_at_ : never};
        if (attach_) wish.pace = 0s;
        wish.connection = true;
        return wish;
    }

    void attach(Instant now) {
        if (!attach_) attach_.emplace(session_, address_, declare_, Attach::Role::consumer);
        if (!attach_->done()) return;
        const auto error = attach_->error();
        Source source{.queue = session_.settings().queue_of(address_),
                      .quorum = attach_->maybe_quorum(),
                      .limits_deliveries = attach_->capabilities().limits_deliveries,
                      .ordered = address_.ordered,
                      .looking = address_.looking};
        attach_.reset();
        if (error) {
            recover(*error, now);
            return;
        }
        subscription_.emplace(session_, std::move(source), ++epoch_, inbox_);
        inbox_.link(nullptr);
    }

    void recover(const Error& cause, Instant now) {
        // A queue that was found a moment ago and is missing now may be made again.
        const bool vanished = subscription_ && cause.code() == ErrorCode::not_found;
        end_epoch();
        retry_at_ = now + backoff_.next();
        const Error passing{ErrorCode::unavailable, cause.what()};
        has_worked_ || vanished || cause.retryable() ? inbox_.link(&passing) : give_up(cause);
    }

    void end_epoch() {
        if (!subscription_) return;
        if (subscription_->has_consumed()) {
            has_worked_ = true;
            backoff_.reset();
        }
        subscription_->report_lost();
        subscription_.reset();
    }

    void give_up(const Error& error) {
        stopped_ = true;
        inbox_.link(&error);
    }

    void wind_up() {
        attach_.reset();
        if (subscription_) {
            doubtful_ = subscription_->failure().has_value();
            closing_channel_ = subscription_->close(address_.ephemeral);
            subscription_.reset();
        } else if (closing_channel_ == 0 && !orders_.settlements.empty()) {
            doubtful_ = true;
        }
        if (!session_.holds(closing_channel_)) end(!doubtful_);
    }

    void end(bool sure) {
        stopped_ = true;
        box_.end(sure);
    }

    void disconnected() override {
        const bool interrupted = orders_.closing && (subscription_ || closing_channel_ != 0);
        attach_.reset();
        end_epoch();
        name_reply_queue();
        if (interrupted) end(false);
    }

    void down(const net::Outage& outage) override {
        if (!stopped_) outage.error.retryable() ? inbox_.link(&outage.error) : give_up(outage.error);
    }

    void leave() override {
        box_.collect(orders_);
        if (subscription_) subscription_->wind_down(orders_, {});
        wind_up();
        end(false);
    }

    Connection& connection_;
    Session& session_;
    const driver::Declare declare_;
    driver::Inbox& inbox_;

    net::OrderBox box_;
    std::once_flag evicted_;

    std::mutex mutex_;  // Guards the next.
    std::string reply_address_;

    // The rest belongs to the loop's thread.
    driver::Address address_;
    std::optional<Error> fault_;
    Orders orders_;
    std::optional<Attach> attach_;
    std::optional<Subscription> subscription_;
    std::uint32_t epoch_ = 0;
    net::Backoff backoff_;
    Instant retry_at_{};
    std::uint16_t closing_channel_ = 0;
    bool has_worked_ = false;  ///< From then on, no refusal is final.
    bool stopped_ = false, doubtful_ = false;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(Connection& connection, const driver::Address& address,
                                                driver::Declare declare, driver::Inbox& inbox) {
    return std::make_unique<Consumer>(connection, address, declare, inbox);
}

}  // namespace millrace::amqp
