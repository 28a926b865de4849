#include "drivers/amqp/consumer.hpp"

#include <condition_variable>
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
        order(net::Hurry::yes, [&] { mail_.window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        order(net::Hurry::no,
              [&] { mail_.settlements.insert(mail_.settlements.end(), settlements.begin(), settlements.end()); });
    }

    void probe(std::uint64_t ticket) override {
        order(net::Hurry::yes, [&] {
            mail_.probe = ticket;
            ++mail_.probes;
        });
    }

    bool close(Deadline deadline) override {
        order(net::Hurry::yes, [&] { closing_ = true; });
        std::unique_lock lock{mutex_};
        ended_.wait_until(lock, deadline, [this] { return sure_.has_value(); });
        lock.unlock();
        std::call_once(evicted_, [this] { connection_.evict(*this); });
        lock.lock();
        return *sure_;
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
        {
            const std::scoped_lock lock{mutex_};
            if (closing_) return;
            change();
        }
        connection_.wake(hurry);
    }

    /// Returns whether it is time to close.
    bool collect() {
        const std::scoped_lock lock{mutex_};
        orders_.window = mail_.window;
        orders_.probe = mail_.probe;
        orders_.probes = mail_.probes;
        orders_.settlements.clear();
        orders_.settlements.swap(mail_.settlements);
        return closing_;
    }

    Wish step(Instant now) override {
        winding_down_ = collect();
        if (winding_down_) {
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
        subscription_.emplace(session_, std::move(source), ++epoch_, inbox_, answered_probes_);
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
        const std::scoped_lock lock{mutex_};
        if (!sure_) sure_ = sure;
        ended_.notify_all();
    }

    void disconnected() override {
        const bool interrupted = winding_down_ && (subscription_ || closing_channel_ != 0);
        attach_.reset();
        end_epoch();
        name_reply_queue();
        if (interrupted) end(false);
    }

    void down(const net::Outage& outage) override {
        if (!stopped_) outage.error.retryable() ? inbox_.link(&outage.error) : give_up(outage.error);
    }

    void leave() override {
        collect();
        if (subscription_) subscription_->wind_down(orders_, {});
        wind_up();
        end(false);
    }

    Connection& connection_;
    Session& session_;
    const driver::Declare declare_;
    driver::Inbox& inbox_;

    std::mutex mutex_;  // Guards this group.
    Orders mail_;
    std::string reply_address_;
    bool closing_ = false;
    std::optional<bool> sure_;
    std::condition_variable ended_;
    std::once_flag evicted_;

    // The rest belongs to the loop's thread.
    driver::Address address_;
    std::optional<Error> fault_;
    Orders orders_;
    std::optional<Attach> attach_;
    std::optional<Subscription> subscription_;
    std::uint32_t epoch_ = 0;
    std::uint64_t answered_probes_ = 0;
    net::Backoff backoff_;
    Instant retry_at_{};
    std::uint16_t closing_channel_ = 0;
    bool has_worked_ = false;  ///< From then on, no refusal is final.
    bool winding_down_ = false, stopped_ = false, doubtful_ = false;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(Connection& connection, const driver::Address& address,
                                                driver::Declare declare, driver::Inbox& inbox) {
    return std::make_unique<Consumer>(connection, address, declare, inbox);
}

}  // namespace millrace::amqp
