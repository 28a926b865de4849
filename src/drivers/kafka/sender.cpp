#include "drivers/kafka/sender.hpp"

#include <algorithm>
#include <variant>

#include "net/hurry.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

/// A topic's size limit, or why it is not known. ThreadSanitizer cannot follow an exception from one thread to another.
using Checked = std::variant<std::size_t, Error>;

constexpr std::size_t parcel_bytes = std::size_t{32} * 1024;
constexpr std::size_t parcel_letters = 128;

/// More than the head of a record batch.
constexpr std::size_t batch_overhead = 128;

/// More than a record's own fields and the name of its content type's header, as a rule.
constexpr std::size_t letter_overhead = 32;

/// While messages keep coming, the thread collects them this often, and a stream of sends does not wake it.
constexpr auto nap = 1ms;

constexpr auto check_time = 5s;
constexpr auto between_checks = 250ms;

}  // namespace

struct Sender::Lane : Origin {
    Lane(const driver::Address& to, driver::Declare may_declare, driver::Outbox& told)
        : Origin{target_of(to)}, address(to), declare(may_declare), outbox(told) {}

    const driver::Address address;
    const driver::Declare declare;
    driver::Outbox& outbox;

    std::atomic<std::size_t> telling = 0;  // Of those that are open, how many may have their receipts by now.

    // Under the sender's mutex.
    std::list<Parcel> staged;
    std::size_t open = 0;
    net::Senders senders;
    Deadline closing = never;
    bool closed = false;

    // The thread's own.
    std::list<Parcel> held;                 // Until the topic is known to be there, and the pipe takes them.
    std::optional<std::size_t> size_limit;  // Empty until the topic is known.
    std::future<Checked> check;
    Instant next_check{};
    Error obstacle{ErrorCode::timeout, "the broker did not answer in time"};
};

class Sender::Producer final : public driver::Producer {
public:
    Producer(Sender& sender, std::shared_ptr<Lane> lane) : sender_(sender), lane_(std::move(lane)) {}
    ~Producer() override { sender_.close(lane_, {}); }

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        sender_.stage(lane_, messages, deadline);
    }
    void hurry() override { sender_.bell_.ring(); }
    void close(Deadline deadline) override { sender_.close(lane_, deadline); }

private:
    Sender& sender_;
    const std::shared_ptr<Lane> lane_;
};

Sender::Sender(const Settings& settings, Admin& admin)
    : settings_(settings),
      admin_(admin),
      batch_bytes_(settings.number(Role::producer, "batch.size")),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::unique_ptr<driver::Producer> Sender::produce(const driver::Address& address, driver::Declare declare,
                                                  driver::Outbox& outbox) {
    auto lane = std::make_shared<Lane>(address, declare, outbox);
    lane->size_limit = admin_.known_size_limit(lane->topic);
    const std::scoped_lock lock{mutex_};
    lanes_.push_back(lane);
    return std::make_unique<Producer>(*this, std::move(lane));
}

void Sender::stage(const std::shared_ptr<Lane>& lane, std::span<const driver::Outgoing> messages, Deadline deadline) {
    std::unique_lock lock{mutex_};
    if (lane->closed) {
        const Error error{ErrorCode::unavailable, "the producer is closed"};
        for (const auto& message : messages) {
            const driver::Receipt receipt{message.ticket, &error};
            lane->outbox.confirmed({&receipt, 1});
        }
        return;
    }
    for (const auto& message : messages) {
        const auto size = Arena::size_of(message.record);
        if (lane->staged.empty() || lane->staged.back().room < size ||
            lane->staged.back().letters.size() == parcel_letters) {
            lane->staged.emplace_back(lane, std::max(size, parcel_bytes)).letters.reserve(parcel_letters);
        }
        auto& parcel = lane->staged.back();
        // Letters of one type share its text, which the thread then finds in its cache.
        auto record = message.record;
        const auto type = parcel.letters.empty() ? "" : parcel.letters.back().record.content_type;
        const bool same_type = type == record.content_type;
        if (same_type) record.content_type = {};
        parcel.letters.push_back({parcel.arena.keep(record), message.ticket, deadline, &parcel});
        if (same_type) parcel.letters.back().record.content_type = type;
        parcel.room -= size;
        parcel.bytes += size + letter_overhead;
        parcel.earliest = std::min(parcel.earliest, deadline);
        parcel.latest = std::max(parcel.latest, deadline);
        ++parcel.unanswered;
    }
    const auto hurry = lane->senders.note(std::exchange(lane->open, lane->open + messages.size()) - lane->telling);
    if (std::exchange(coming_, true) && hurry == net::Hurry::no) return;
    lock.unlock();
    bell_.ring();
}

void Sender::close(const std::shared_ptr<Lane>& lane, Deadline deadline) {
    std::unique_lock lock{mutex_};
    lane->closing = std::min(lane->closing, deadline);
    bell_.ring();
    answered_.wait(lock, [&] { return lane->open == 0; });
    lane->closed = true;
    std::erase(lanes_, lane);
}

void Sender::run(const std::stop_token& stop) {
    const std::stop_callback wake{stop, [this] { bell_.ring(); }};
    std::vector<std::shared_ptr<Lane>> lanes;
    while (!stop.stop_requested()) {
        const bool busy = collect(lanes);
        const auto now = std::chrono::steady_clock::now();
        auto next = busy ? now + nap : never;
        for (const auto& lane : lanes) next = std::min(next, advance(lane, now, stop));
        for (auto at = pipes_.begin(); at != pipes_.end();) {
            next = std::min(next, at->second->serve(now));
            if (at->second->is_spent()) background_.run([spent = std::move(at->second)] {});
            at = at->second ? std::next(at) : pipes_.erase(at);
        }
        for (const auto& lane : lanes) tell(*lane);
        bell_.wait_until(next);
    }
}

bool Sender::collect(std::vector<std::shared_ptr<Lane>>& lanes) {
    const std::scoped_lock lock{mutex_};
    lanes = lanes_;
    coming_ = false;
    for (const auto& lane : lanes) {
        coming_ = coming_ || !lane->staged.empty();
        lane->held.splice(lane->held.end(), lane->staged);
        lane->cutoff = lane->closing;
    }
    return coming_;
}

Instant Sender::advance(const std::shared_ptr<Lane>& lane, Instant now, const std::stop_token& stop) {
    if (lane->held.empty()) return never;
    if (std::exchange(lane->topic_vanished, false)) lane->size_limit.reset();
    auto next = never;
    for (auto& parcel : lane->held) {
        if (parcel.expiry() <= now) parcel.expire(now, lane->obstacle);
        next = std::min(next, parcel.expiry());
    }
    lane->held.remove_if([](const Parcel& parcel) { return parcel.unanswered == 0; });

    try {
        if (lane->check.valid() && lane->check.wait_for(0s) == std::future_status::ready) {
            const auto checked = lane->check.get();
            if (const auto* error = std::get_if<Error>(&checked)) throw Error{*error};
            lane->size_limit = std::get<std::size_t>(checked);
        }
        if (lane->size_limit) {
            const auto batch_bytes =
                std::min(batch_bytes_, std::max(*lane->size_limit, 2 * batch_overhead) - batch_overhead);
            if (!pipes_.contains(batch_bytes))
                pipes_.emplace(batch_bytes, std::make_shared<Pipe>(settings_, batch_bytes, bell_));
            const auto again = pipes_[batch_bytes]->post(lane->held, now);
            return lane->held.empty() ? never : std::min(next, again);
        }
    } catch (const Error& error) {
        if (!error.retryable()) {
            const Error told{error.code() == ErrorCode::not_found ? ErrorCode::unroutable : error.code(), error.what()};
            for (auto& parcel : lane->held) parcel.expire(never, told);
            lane->held.clear();
            return never;
        }
        lane->obstacle = error;
        lane->next_check = now + between_checks;
    }
    if (now < lane->next_check) return std::min(next, lane->next_check);
    if (!lane->check.valid() && !lane->held.empty()) check_topic(lane, stop);
    return next;
}

void Sender::check_topic(const std::shared_ptr<Lane>& lane, const std::stop_token& stop) {
    auto task = std::make_shared<std::packaged_task<Checked()>>(
        [this, address = lane->address, declare = lane->declare, stop]() -> Checked {
            try {
                return admin_.ensure_target(address, declare, {deadline_in(check_time), stop});
            } catch (const Error& error) {
                return error;
            }
        });
    lane->check = task->get_future();
    background_.run([this, task] {
        (*task)();
        bell_.ring();
    });
}

void Sender::tell(Lane& lane) {
    if (lane.receipts.empty()) return;
    lane.telling = lane.receipts.size();
    lane.outbox.confirmed(lane.receipts);
    lane.receipts.clear();
    lane.errors.clear();
    const std::scoped_lock lock{mutex_};
    lane.open -= lane.telling.exchange(0);
    if (lane.open == 0) answered_.notify_all();
}

}  // namespace millrace::kafka
