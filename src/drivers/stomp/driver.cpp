#include "drivers/stomp/driver.hpp"

#include <functional>
#include <future>

#include "core/text.hpp"
#include "drivers/stomp/consumer.hpp"
#include "drivers/stomp/errand.hpp"
#include "drivers/stomp/producer.hpp"
#include "drivers/stomp/session.hpp"
#include "net/tether.hpp"

namespace millrace::stomp {
namespace {

using namespace std::chrono_literals;
using Kind = Destination::Kind;

constexpr std::uint16_t plain_port = 61613, tls_port = 61612;

/// Runs an errand on a connection of its own for a thread that waits, and starts it again after any passing failure.
class Call final : private Session {
public:
    using Start = std::function<std::unique_ptr<Errand>(std::string& out)>;

    Call(net::Broker& broker, const Settings& settings, const Destination* subscription, Start start)
        : Session(settings, subscription), broker_(broker), start_(std::move(start)) {}

    /// Returns the finished errand, or throws. Null means that the durable subscription is in use.
    std::unique_ptr<Errand> run(net::Loop& loop, Deadline deadline) {
        const auto ending = ended_.get_future();
        {
            net::Tether tether{loop, broker_};
            tether.start(*this);
            ending.wait_until(deadline);
        }
        if (!in_use_ && !finished()) throw Error{trouble_};
        return std::move(errand_);
    }

private:
    bool finished() const { return errand_ && errand_->done(); }

    void hear(const Frame& frame) override {
        if (!errand_ || finished()) return;
        try {
            errand_->hear(frame);
        } catch (const Error& error) {
            trouble_ = error;
            if (!error.retryable()) end();
            throw;
        }
    }

    net::Plan act(Instant /*now*/) override {
        if (is_open() && !errand_) errand_ = start_(output());
        if (is_open() && finished()) {
            good_host_ = broker_.preferred;
            quit();
        }
        if (finished() && !is_quitting()) end();
        return {.wanted = !over_};
    }

    void disconnected() override {
        if (!finished()) errand_.reset();
    }

    void down(const net::Outage& outage) override {
        // The link takes any close for a fault, even one that we asked for, and would send the next to another host.
        if (good_host_) broker_.preferred = *good_host_;
        if (over_) return;
        trouble_ = outage.error;
        in_use_ = std::string_view{trouble_.what()}.find(" already connected from ") != std::string_view::npos;
        if (in_use_ || outage.never_reached) end();
    }

    void end() {
        if (!std::exchange(over_, true)) ended_.set_value();
    }

    net::Broker& broker_;
    std::optional<std::size_t> good_host_;
    Start start_;
    std::unique_ptr<Errand> errand_;
    Error trouble_{ErrorCode::timeout, "ActiveMQ did not answer in time"};
    bool in_use_ = false, over_ = false;
    std::promise<void> ended_;
};

class Driver final : public driver::Driver {
public:
    Driver(const Url& url, bool secure) : settings_(url), broker_(url, secure ? tls_port : plain_port, secure) {}

    driver::Capabilities prepare(const driver::Address& address, driver::Declare declare, Deadline deadline) override {
        const auto destination = settings_.destination_of(address);
        const bool delays =
            destination.kind != Kind::replies && has_scheduler(deadline) && !destination.is_subscription();
        // The broker's store has three levels: the default, and all that are above or below it.
        const int priorities = settings_.prioritized ? 1 : 0;
        // The broker makes any other destination when it is used, but a group must collect from now on.
        const bool collects = address.kind == driver::Address::Kind::group && !address.ephemeral;
        if (collects && declare == driver::Declare::yes && address.bindings.empty()) {
            run<Creation>(&destination, deadline, destination);
        }
        return {.destination = destination.describe(),
                .durable = destination.kind != Kind::passing && destination.kind != Kind::replies,
                .assigns_ids = true,
                .reaches_one_group = !destination.is_subscription(),
                .carries_replies = true,
                .min_priority = -priorities,
                .max_priority = priorities,
                .max_delay = delays ? std::chrono::years{10} : Duration{},
                .max_bytes = settings_.max_message_size,
                .max_window = 1000,
                .publish_window = 4096};
    }

    std::unique_ptr<driver::Consumer> consume(const driver::Address& address, driver::Declare /*declare*/,
                                              driver::Inbox& inbox) override {
        return make_consumer(loop_, broker_, settings_, address, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare /*declare*/,
                                              driver::Outbox& outbox) override {
        return make_producer(loop_, broker_, settings_, address, outbox);
    }

    driver::Depth depth(const driver::Address& address, Deadline deadline) override {
        const auto destination = settings_.destination_of(address);
        if (destination.kind != Kind::queue) return {};
        return {.ready = run<Count>(nullptr, deadline, destination)->messages()};
    }

    std::vector<driver::Need> needs(const driver::Address& address, driver::Use use) override {
        const auto destination = settings_.destination_of(address);
        if (destination.kind == Kind::replies) {
            return {{destination.describe(), use == driver::Use::publish ? "write" : "read, admin", ""}};
        }
        const auto* kind = destination.kind == Kind::queue ? "queue " : "topic ";
        return {{kind + quote(destination.name), use == driver::Use::publish ? "write" : "read", "admin"},
                {R"(topics "ActiveMQ.Advisory.>")", "", "admin"}};
    }

private:
    enum class Scheduler : std::uint8_t { unknown, off, on };

    template <class Job, class... Arguments>
    std::unique_ptr<Job> run(const Destination* subscription, Deadline deadline, const Arguments&... arguments) {
        Call call{broker_, settings_, subscription,
                  [&](std::string& out) { return std::make_unique<Job>(out, arguments...); }};
        return std::unique_ptr<Job>{static_cast<Job*>(call.run(loop_, deadline).release())};
    }

    /// Asked once, since the broker logs a warning each time.
    bool has_scheduler(Deadline deadline) {
        if (scheduler_ == Scheduler::unknown) {
            scheduler_ = run<SchedulerCheck>(nullptr, deadline)->is_on() ? Scheduler::on : Scheduler::off;
        }
        return scheduler_ == Scheduler::on;
    }

    const Settings settings_;
    net::Broker broker_;
    net::Loop loop_;
    std::atomic<Scheduler> scheduler_ = Scheduler::unknown;
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver(const Url& url) {
    return std::make_unique<Driver>(url, url.scheme == "stomp+ssl");
}

}  // namespace millrace::stomp
