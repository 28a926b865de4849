#include "drivers/amqp/driver.hpp"

#include <future>
#include <utility>

#include "drivers/amqp/attach.hpp"
#include "drivers/amqp/consumer.hpp"
#include "drivers/amqp/needs.hpp"
#include "drivers/amqp/producer.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t plain_port = 5672, tls_port = 5671;
constexpr Duration time_to_quit = 250ms;

class Count final : public Errand {
public:
    Count(Session& session, const std::string& queue) : Errand(session) {
        ask(request::find_queue(queue), [this](const Reply& reply) {
            depth.ready = reply.messages;
            reply.code == Reply::ok ? finish() : fail(error_of(reply));
        });
    }

    driver::Depth depth;
};

/// Runs an errand for a thread that waits, and starts it again after any passing failure.
class Call final : private Tenant {
public:
    using Start = std::function<std::unique_ptr<Errand>(Session&)>;

    Call(Connection& connection, Start start) : connection_(connection), start_(std::move(start)) {}

    /// Returns the finished errand, or throws.
    const Errand& run(Deadline deadline) {
        const auto ending = ended_.get_future();
        connection_.admit(*this);
        ending.wait_until(deadline);
        connection_.evict(*this);
        if (!errand_) throw Error{trouble_};
        return *errand_;
    }

private:
    Wish step(Instant now) override {
        auto& session = connection_.session();
        if (!over_ && !errand_ && session.is_open() && now >= retry_at_) errand_ = start_(session);
        if (!over_ && errand_ && errand_->done()) {
            if (errand_->error()) trouble_ = *std::exchange(errand_, nullptr)->error();
            if (errand_ || !trouble_.retryable()) end();
            retry_at_ = now + backoff_.next();
        }
        if (over_) return {};
        return {.wake = now < retry_at_ ? retry_at_ : never, .connection = true, .pace = 0s};
    }

    void disconnected() override {
        if (!over_) errand_.reset();
    }

    void down(const net::Outage& outage) override {
        if (over_) return;
        trouble_ = outage.error;
        if (outage.never_reached) end();
    }

    void leave() override { disconnected(); }

    void end() {
        over_ = true;
        ended_.set_value();
    }

    Connection& connection_;
    Start start_;
    std::unique_ptr<Errand> errand_;
    Error trouble_{ErrorCode::timeout, "RabbitMQ did not answer in time"};
    net::Backoff backoff_;
    Instant retry_at_{};
    bool over_ = false;
    std::promise<void> ended_;
};

/// An alarm stops the broker reading any connection that publishes, so nothing else shares that one.
class Driver final : public driver::Driver {
public:
    explicit Driver(const Url& url)
        : settings_(url), broker_(url, url.scheme == "amqps" ? tls_port : plain_port, url.scheme == "amqps") {}

    ~Driver() override {
        const auto deadline = deadline_in(time_to_quit);
        for (const auto& gone : {publishing_.quit(), consuming_.quit()}) gone.wait_until(deadline);
    }

    driver::Capabilities prepare(const driver::Address& address, driver::Declare declare, Deadline deadline) override {
        check(address);
        Call call{consuming_, [&](Session& session) {
                      return std::make_unique<Attach>(session, address, declare, Attach::Role::survey);
                  }};
        return static_cast<const Attach&>(call.run(deadline)).capabilities();
    }

    std::unique_ptr<driver::Consumer> consume(const driver::Address& address, driver::Declare declare,
                                              driver::Inbox& inbox) override {
        return make_consumer(consuming_, address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare declare,
                                              driver::Outbox& outbox) override {
        return make_producer(publishing_, address, declare, outbox);
    }

    driver::Depth depth(const driver::Address& address, Deadline deadline) override {
        check(address);
        Call call{consuming_,
                  [&](Session& session) { return std::make_unique<Count>(session, settings_.queue_of(address)); }};
        return static_cast<const Count&>(call.run(deadline)).depth;
    }

    std::vector<driver::Need> needs(const driver::Address& address, driver::Use use) override {
        return needs_of(settings_, address, use);
    }

private:
    void check(const driver::Address& address) const {
        if (const auto fault = settings_.fault_in(address)) throw Error{*fault};
    }

    const Settings settings_;
    net::Broker broker_;
    net::Loop loop_;
    Connection publishing_{loop_, broker_, settings_};
    Connection consuming_{loop_, broker_, settings_};
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver(const Url& url) { return std::make_unique<Driver>(url); }

}  // namespace millrace::amqp
