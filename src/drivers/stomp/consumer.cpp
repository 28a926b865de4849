#include "drivers/stomp/consumer.hpp"

#include <mutex>

#include "drivers/stomp/session.hpp"
#include "drivers/stomp/subscription.hpp"
#include "net/tether.hpp"

namespace millrace::stomp {
namespace {

/// Takes orders from any thread, and on the loop's thread keeps one Subscription alive to carry them out.
class Consumer final : public driver::Consumer, private Session {
public:
    Consumer(net::Loop& loop, net::Broker& broker, const Settings& settings, Place place, Reading reading,
             driver::Inbox& inbox)
        : Session(settings, &place.destination),
          destination_(std::move(place.destination)),
          reading_(reading),
          inbox_(inbox),
          tether_(loop, broker) {
        if (place.fault) give_up(*place.fault);
        tether_.start(*this);
    }

    ~Consumer() override { close({}); }

    void window(driver::Window window) override {
        order(net::Hurry::yes, [&](net::Orders& orders) { orders.window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        order(net::Hurry::no, [&](net::Orders& orders) {
            orders.settlements.insert(orders.settlements.end(), settlements.begin(), settlements.end());
        });
    }

    void probe(std::uint64_t ticket) override {
        order(net::Hurry::yes, [&](net::Orders& orders) { orders.probe = ticket; });
    }

    bool close(Deadline deadline) override {
        order(net::Hurry::yes, [](net::Orders& orders) { orders.closing = true; });
        box_.await_end(deadline);
        tether_.cut();
        return box_.await_end({});
    }

    std::string reply_address() override {
        const std::scoped_lock lock{mutex_};
        return reply_address_;
    }

private:
    template <class Change>
    void order(net::Hurry hurry, const Change& change) {
        box_.post(change);
        tether_.wake(hurry);
    }

    void hear(const Frame& frame) override {
        if (frame.command == "ERROR") {
            const auto error = error_of(frame);
            if (!has_worked_ && !error.retryable()) give_up(error);
            throw Error{error};
        }
        if (frame.command == "MESSAGE" && subscription_) subscription_->hear(frame, input_size());
    }

    net::Plan act(Instant now) override {
        box_.collect(orders_);
        if (orders_.closing) return wind_up(now);
        if (stopped_) return {};
        if (has_quit()) throw Error{ErrorCode::unavailable, "it was time for a new one"};
        if (!is_open()) return {.wanted = true};

        if (!subscription_) subscription_.emplace(output(), destination_, reading_, ++epoch_, inbox_);
        if (subscription_->attached() && !std::exchange(up_, true)) {
            has_worked_ = true;
            if (destination_.kind == Destination::Kind::replies) note_reply_address();
            inbox_.link(nullptr);
        }
        auto plan = subscription_->step(orders_, now);
        if (subscription_->wants_new_connection()) quit();
        return plan;
    }

    void note_reply_address() {
        const std::scoped_lock lock{mutex_};
        reply_address_ = reply_address_of(name());
    }

    net::Plan wind_up(Instant now) {
        if (!subscription_) {
            box_.end(!doubtful_ && orders_.settlements.empty());
        } else if (has_quit()) {
            box_.end(!subscription_->owes_acks());
        } else if (is_open() && subscription_->wind_up(orders_, now)) {
            quit();
        }
        return {};
    }

    void disconnected() override {
        renewing_ = has_quit();
        if (!subscription_) return;
        doubtful_ = orders_.closing && !has_quit();
        subscription_->report_lost();
        subscription_.reset();
    }

    void down(const net::Outage& outage) override {
        if (stopped_ || renewing_ || orders_.closing) return;
        up_ = false;
        outage.error.retryable() ? inbox_.link(&outage.error) : give_up(outage.error);
    }

    void give_up(const Error& error) {
        stopped_ = true;
        inbox_.link(&error);
    }

    const Destination destination_;
    const Reading reading_;
    driver::Inbox& inbox_;
    net::OrderBox box_;

    std::mutex mutex_;  // Guards the next.
    std::string reply_address_;

    // These belong to the loop's thread.
    net::Orders orders_;
    std::optional<Subscription> subscription_;
    std::uint32_t epoch_ = 0;
    bool up_ = false;          ///< As far as the inbox knows.
    bool has_worked_ = false;  ///< From then on, no refusal is final.
    bool renewing_ = false, stopped_ = false, doubtful_ = false;

    net::Tether tether_;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(net::Loop& loop, net::Broker& broker, const Settings& settings,
                                                const driver::Address& address, driver::Inbox& inbox) {
    auto place = settings.place_of(address);
    if (place.destination.kind == Destination::Kind::topic) {
        place.fault = Error{ErrorCode::invalid_argument, "reading a topic needs a group"};
    }
    const auto reading = address.looking ? Reading::looking : address.ordered ? Reading::ordered : Reading::shared;
    return std::make_unique<Consumer>(loop, broker, settings, std::move(place), reading, inbox);
}

}  // namespace millrace::stomp
