#include "drivers/amqp/producer.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include "drivers/amqp/outflow.hpp"
#include "drivers/amqp/properties.hpp"
#include "net/tempo.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;
using Kind = driver::Address::Kind;

/// What has been sent since the loop's last step.
struct Mail {
    std::string bytes;
    std::vector<Letter> letters;
    std::vector<std::pair<std::uint64_t, Error>> refusals;
};

/// Encodes messages on the caller's thread, and passes them to an Outflow on the loop's.
class Producer final : public driver::Producer, private Tenant {
public:
    Producer(Connection& connection, driver::Address address, driver::Declare declare, driver::Outbox& outbox)
        : connection_(connection),
          address_(std::move(address)),
          outbox_(outbox),
          fault_(connection.session().settings().fault_in(address_)),
          outflow_(connection.session(), address_, declare, backlog_) {
        connection_.admit(*this);
    }

    ~Producer() override { close({}); }

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        const auto now = std::chrono::floor<Timestamp::duration>(std::chrono::system_clock::now());
        std::unique_lock lock{mutex_};
        const auto hurry = tempo_.sent(messages.size());
        for (const auto& message : messages) accept(message, now, deadline);
        if (gone_) deliver_refusals(mail_.refusals);
        lock.unlock();
        connection_.wake(hurry);
    }

    void hurry() override {
        std::unique_lock lock{mutex_};
        tempo_.hurry();
        lock.unlock();
        connection_.wake(net::Hurry::yes);
    }

    void close(Deadline deadline) override {
        std::unique_lock lock{mutex_};
        closing_ = true;
        connection_.wake(net::Hurry::yes);
        drained_.wait_until(lock, deadline, [this] { return empty_; });
        lock.unlock();
        std::call_once(evicted_, [this] { connection_.evict(*this); });
    }

private:
    void accept(const driver::Outgoing& message, Timestamp now, Deadline deadline) {
        const auto start = mail_.bytes.size();
        try {
            if (closing_) throw Error{ErrorCode::unavailable, "the producer is closed"};
            mail_.letters.push_back(encode(message, now, deadline));
        } catch (const Error& error) {
            mail_.bytes.resize(start);
            mail_.refusals.emplace_back(message.ticket, error);
        }
    }

    Letter encode(const driver::Outgoing& message, Timestamp now, Deadline deadline) {
        const auto& record = message.record;
        const bool routed = address_.kind == Kind::topic || address_.kind == Kind::replies;
        const auto key = routed ? record.routing_key : std::string_view{};
        if (fault_) throw Error{*fault_};
        if (key.size() > max_short_string) {
            throw Error{ErrorCode::too_large,
                        fmt::format("the routing key is {} bytes, and AMQP allows 255", key.size())};
        }
        if (message.delay > ladder::max_delay) {
            throw Error{ErrorCode::unsupported, "the longest delay is " + format_duration(ladder::max_delay)};
        }
        const auto rungs = message.delay > 0s ? ladder::rungs_for(message.delay) : 0;
        auto& bytes = mail_.bytes;
        const auto offset = bytes.size();
        bytes.append(key);
        put_properties(bytes, record, rungs == 0 ? std::string{} : ladder::route(rungs, address_), now);
        const auto properties_size = bytes.size() - offset - key.size();
        bytes.append(record.body);
        return {.offset = offset,
                .key_size = key.size(),
                .properties_size = properties_size,
                .body_size = record.body.size(),
                .ticket = message.ticket,
                .serial = ++serial_,
                .deadline = deadline,
                .rungs = rungs};
    }

    void deliver_refusals(std::vector<std::pair<std::uint64_t, Error>>& refusals) {
        for (const auto& [ticket, error] : refusals) outbox_.confirmed(std::array{driver::Receipt{ticket, &error}});
        refusals.clear();
    }

    /// Returns whether it is closing.
    bool collect(Instant now) {
        std::unique_lock lock{mutex_};
        std::swap(mail_, collected_);
        tempo_.collect(now);
        const bool closing = closing_;
        lock.unlock();

        deliver_refusals(collected_.refusals);
        if (collected_.letters.empty()) return closing;
        const auto bytes = std::make_shared<const std::string>(std::exchange(collected_.bytes, {}));
        for (auto& letter : collected_.letters) {
            letter.bytes = bytes;
            backlog_.add(std::move(letter));
        }
        collected_.letters.clear();
        return closing;
    }

    Wish step(Instant now) override {
        const bool closing = collect(now);
        const auto wake = outflow_.step(now);
        const auto pace = tempo_.pace(backlog_.unanswered(), now);
        backlog_.deliver_receipts(outbox_);
        if (closing && backlog_.unanswered() == 0) {
            const std::scoped_lock lock{mutex_};
            empty_ = true;
            drained_.notify_all();
        }
        return {.wake = wake, .connection = backlog_.unanswered() > 0, .pace = pace};
    }

    void disconnected() override { outflow_.disconnected(); }
    void down(const net::Outage& outage) override { outflow_.down(outage); }

    void leave() override {
        collect({});
        outflow_.stop();
        backlog_.deliver_receipts(outbox_);
        const std::scoped_lock lock{mutex_};
        deliver_refusals(mail_.refusals);
        gone_ = empty_ = true;
        drained_.notify_all();
    }

    Connection& connection_;
    const driver::Address address_;
    driver::Outbox& outbox_;
    const std::optional<Error> fault_;

    std::mutex mutex_;  // Guards this group, and the outbox once `gone_`.
    Mail mail_;
    std::uint64_t serial_ = 0;
    net::Tempo tempo_;
    bool closing_ = false, empty_ = false, gone_ = false;
    std::condition_variable drained_;
    std::once_flag evicted_;

    // The rest belongs to the loop's thread.
    Mail collected_;
    Backlog backlog_;
    Outflow outflow_;
};

}  // namespace

std::unique_ptr<driver::Producer> make_producer(Connection& connection, const driver::Address& address,
                                                driver::Declare declare, driver::Outbox& outbox) {
    return std::make_unique<Producer>(connection, address, declare, outbox);
}

}  // namespace millrace::amqp
