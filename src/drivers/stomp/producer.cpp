#include "drivers/stomp/producer.hpp"

#include <condition_variable>
#include <mutex>

#include "drivers/stomp/message.hpp"
#include "drivers/stomp/outflow.hpp"
#include "drivers/stomp/session.hpp"
#include "net/tempo.hpp"
#include "net/tether.hpp"

namespace millrace::stomp {
namespace {

using namespace std::chrono_literals;

/// Only so that the broker logs no broken connection.
constexpr Duration time_to_quit = 250ms;

/// What has been sent since the loop's last step.
struct Mail {
    std::string bytes;
    std::vector<Letter> letters;
    std::vector<std::pair<std::uint64_t, std::optional<Error>>> skipped;
};

/// Encodes messages on the caller's thread, and passes them to an Outflow on the loop's.
class Producer final : public driver::Producer, private Session {
public:
    Producer(net::Loop& loop, net::Broker& broker, const Settings& settings, Place place, driver::Outbox& outbox)
        : Session(settings, nullptr),
          to_callers_(place.destination.kind == Destination::Kind::replies),
          fault_(std::move(place.fault)),
          outflow_(output(), place.destination, settings.transaction_size, outbox),
          tether_(loop, broker) {
        tether_.start(*this);
    }

    ~Producer() override { close({}); }

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        std::unique_lock lock{mutex_};
        const auto hurry = tempo_.sent(messages.size());
        for (const auto& message : messages) accept(message, deadline);
        if (phase_ == Phase::cut) {
            fail_what_is_left();
            return;
        }
        lock.unlock();
        tether_.wake(hurry);
    }

    void hurry() override {
        std::unique_lock lock{mutex_};
        tempo_.hurry();
        lock.unlock();
        tether_.wake(net::Hurry::yes);
    }

    void close(Deadline deadline) override {
        std::unique_lock lock{mutex_};
        phase_ = std::max(phase_, Phase::closing);
        tether_.wake(net::Hurry::yes);
        advanced_.wait_until(lock, deadline, [this] { return phase_ >= Phase::drained; });
        advanced_.wait_until(lock, std::min(deadline, deadline_in(time_to_quit)),
                             [this] { return phase_ >= Phase::quit; });
        lock.unlock();
        tether_.cut();
        lock.lock();
        phase_ = Phase::cut;
        fail_what_is_left();
    }

private:
    enum class Phase : std::uint8_t { open, closing, drained, quit, cut };

    void accept(const driver::Outgoing& message, Deadline deadline) {
        const auto offset = mail_.bytes.size();
        try {
            if (fault_) throw Error{*fault_};
            if (phase_ != Phase::open) throw Error{ErrorCode::unavailable, "the producer is closed"};
            if (!to_callers_) {
                put_message(mail_.bytes, message, settings().sends_text);
            } else if (!put_reply(message)) {
                mail_.skipped.emplace_back(message.ticket, std::nullopt);
                return;
            }
            mail_.letters.push_back({.offset = offset,
                                     .size = mail_.bytes.size() - offset,
                                     .ticket = message.ticket,
                                     .deadline = deadline,
                                     .delayed = message.delay > 0s});
        } catch (const Error& error) {
            mail_.bytes.resize(offset);
            mail_.skipped.emplace_back(message.ticket, error);
        }
    }

    /// False if it can have no caller.
    bool put_reply(driver::Outgoing reply) {
        const auto path = settings().path_of_caller(std::exchange(reply.record.routing_key, {}));
        if (path.empty()) return false;
        mail_.bytes.append("destination:").append(path).push_back('\n');
        put_message(mail_.bytes, reply, settings().sends_text);
        return true;
    }

    void pass_on(Mail& mail) {
        for (const auto& [ticket, error] : mail.skipped) outflow_.skip(ticket, error);
        mail.skipped.clear();
        if (mail.letters.empty()) return;
        const auto bytes = std::make_shared<const std::string>(std::exchange(mail.bytes, {}));
        for (auto& letter : mail.letters) {
            letter.bytes = bytes;
            outflow_.add(std::move(letter));
        }
        mail.letters.clear();
    }

    void fail_what_is_left() {
        pass_on(mail_);
        outflow_.stop();
        outflow_.deliver_receipts();
    }

    net::Plan act(Instant now) override {
        std::unique_lock lock{mutex_};
        std::swap(mail_, collected_);
        tempo_.collect(now);
        const bool closing = phase_ != Phase::open;
        lock.unlock();
        pass_on(collected_);

        const auto wake = outflow_.expire(now);
        if (is_open()) outflow_.write();
        const auto open = outflow_.unanswered();
        const auto pace = tempo_.pace(open, now).value_or(0s);
        outflow_.deliver_receipts();

        if (closing && open == 0) take_leave();
        return {.wake = wake, .pace = closing ? 0s : pace, .wanted = open > 0};
    }

    void take_leave() {
        if (is_open()) quit();
        const std::scoped_lock lock{mutex_};
        phase_ = is_quitting() ? Phase::drained : Phase::quit;
        advanced_.notify_all();
    }

    void hear(const Frame& frame) override { outflow_.hear(frame); }
    void disconnected() override { outflow_.disconnected(); }
    void down(const net::Outage& outage) override { outflow_.down(outage); }

    const bool to_callers_;
    const std::optional<Error> fault_;

    std::mutex mutex_;  // Guards this group.
    std::condition_variable advanced_;
    Phase phase_ = Phase::open;
    Mail mail_;
    net::Tempo tempo_;

    // These belong to the loop's thread until the tether is cut, and then to whoever has the mutex.
    Mail collected_;
    Outflow outflow_;

    net::Tether tether_;
};

}  // namespace

std::unique_ptr<driver::Producer> make_producer(net::Loop& loop, net::Broker& broker, const Settings& settings,
                                                const driver::Address& address, driver::Outbox& outbox) {
    auto place = settings.place_of(address);
    if (place.destination.is_subscription()) {
        place.fault = Error{ErrorCode::unsupported, "ActiveMQ cannot send to one subscriber of a topic"};
    }
    return std::make_unique<Producer>(loop, broker, settings, std::move(place), outbox);
}

}  // namespace millrace::stomp
