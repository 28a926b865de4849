#include "drivers/sqlite/consumer.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/random_name.hpp"
#include "drivers/sqlite/claims.hpp"
#include "drivers/sqlite/holdings.hpp"
#include "drivers/sqlite/leases.hpp"
#include "drivers/sqlite/messages.hpp"
#include "drivers/sqlite/unique.hpp"

namespace millrace::sqlite {
namespace {

using driver::Declare;

// A shorter wait for the file is part of sharing it, and no outage.
constexpr std::chrono::seconds outage{1};

// What the runtime has asked for.
struct Orders {
    driver::Window window;
    std::optional<std::uint64_t> probe;
    bool closing = false;
};

// What a turn has found or made, to be passed on once it is sure.
struct Outcome {
    Claimed claimed;
    bool backlog = false;
    std::optional<WallTime> due;
    Position unseen = 0;
};

class Receiver final : public Party {
public:
    Receiver(Writer& writer, driver::Address address, Declare declare, driver::Inbox& inbox)
        : writer_(writer), address_(std::move(address)), declare_(declare), inbox_(&inbox) {}

    void window(driver::Window window) {
        order([&] { ordered_.window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) {
        order([&] { settlements_.insert(settlements_.end(), settlements.begin(), settlements.end()); });
    }

    void probe(std::uint64_t ticket) {
        order([&] { ordered_.probe = ticket; });
    }

    // Past the deadline the writer goes on trying without us, for as long as the driver lasts.
    bool close(Deadline deadline) {
        order([&] { ordered_.closing = true; });
        std::unique_lock lock{mutex_};
        if (inbox_ != nullptr) closed_signal_.wait_until(lock, deadline, [&] { return closed_.has_value(); });
        inbox_ = nullptr;
        return closed_.value_or(false);
    }

    std::string reply_address() const { return address_.kind == driver::Address::Kind::replies ? address_.name : ""; }

    Declare declares() const override { return orders_.closing ? Declare::no : declare_; }
    bool listens() const override { return true; }

    bool gather(const Cue& cue) override {
        {
            const std::scoped_lock lock{mutex_};
            wanted_ = std::exchange(changed_, false) || wanted_;
            const auto probe = std::exchange(ordered_.probe, {});
            orders_ = {.window = ordered_.window, .probe = probe ? probe : orders_.probe, .closing = ordered_.closing};
            settling_.swap(settlements_);
        }
        holdings_.settle(settling_);
        settling_.clear();
        if (looking()) holdings_.forget_settled();
        tick_ = tick_ || cue.tick;
        wanted_ = wanted_ || tick_ || cue.now >= due_ || (cue.rung && room().messages > 0);
        if (given_up_ || (orders_.closing && owner_ == 0)) return false;
        return backoff_.failing() ? cue.now >= backoff_.until() || orders_.closing != closing_tried_ : wanted_;
    }

    bool look(Store& store) override {
        outcome_ = {.claimed = {}, .due = {}, .unseen = unseen_};
        if (owner_ == 0) owner_ = store.locks().enter();
        check_ownership(store);
        if (orders_.closing) return address_.ephemeral || sample();
        auto queue = own_queue(store);
        if (!queue || (!linked_ && declare_ == Declare::yes && !is_declared(store, address_))) {
            if (declare_ == Declare::yes || (address_.ephemeral && is_declared(store, address_))) return true;
            throw not_found(store, address_);
        }
        const bool watching = tick_ || !linked_ || orders_.probe;
        if (watching && leases_.watch(store, *queue, std::exchange(tick_, false) && !looking())) return true;
        if (!holdings_.runs().empty()) return true;
        note_backlog(store, *queue);
        if (!outcome_.backlog || room().messages == 0) return false;
        if (!looking() || is_due()) return true;
        fetch(store, *queue, room());
        note_backlog(store, *queue);
        return false;
    }

    void write(Store& store) override {
        outcome_ = {.claimed = {}, .due = {}, .unseen = unseen_};
        check_ownership(store);
        write_settlements(store);
        if (orders_.closing) {
            if (const auto position = sample()) release_all(store, queue_id_of(*position), owner_);
            if (const auto queue = own_queue(store); queue && address_.ephemeral) drop(store, queue->id);
            return;
        }
        auto queue = subscribe(store);
        leases_.evict_expired(store, queue);
        if (auto free = room(); free.messages > 0) {
            free.messages = std::min(free.messages, promote(store, queue));
            fetch(store, queue, free);
            save(store, queue);
        }
        note_backlog(store, queue);
    }

    void done() override {
        backoff_.clear();
        holdings_.forget_runs();
        leases_.forget_expired();
        if (orders_.closing) {
            holdings_.lose();
            finished_ = true;
            return;
        }
        auto [claimed, backlog, due, unseen] = std::exchange(outcome_, {});
        unseen_ = unseen;
        holdings_.add(claimed);
        held_ = held_ || claimed.storage;
        tick_ = false;
        // With a backlog and room left, what stopped the claim may have been a bound on the transaction.
        wanted_ = backlog && room().messages > 0 && claimed.storage;
        due_ = due && !backlog ? deadline_in(std::min<WallTime::duration>(*due - wall_now(), outage)) : never;
        tell([&](driver::Inbox& inbox) {
            if (!linked_) inbox.link(nullptr);
            if (claimed.storage) inbox.deliver(batch_of(std::move(claimed.storage)));
            if (orders_.probe) inbox.probed(*orders_.probe, backlog ? driver::Backlog::some : driver::Backlog::none);
        });
        orders_.probe.reset();
        linked_ = true;
        down_ = false;
    }

    void failed(const Error& error) override {
        outcome_ = {};
        backoff_.fail();
        closing_tried_ = orders_.closing;
        given_up_ = !error.retryable();
        if (!given_up_ && (down_ || backoff_.lasted() < outage)) return;
        tell([&](driver::Inbox& inbox) { inbox.link(&error); });
        linked_ = false;
        down_ = true;
    }

    void beat(LockFile& locks) override {
        // Others can only have seen this owner if it has held something since the last tick.
        if (held_ && !given_up_) locks.beat(owner_, ++beats_);
        held_ = sample().has_value();
    }

    Instant wake_at() const override {
        if (given_up_) return never;
        if (backoff_.failing()) return backoff_.until();
        return wanted_ ? Instant{} : due_;
    }

    bool retire(LockFile* locks) override {
        if (!orders_.closing || !(finished_ || given_up_ || owner_ == 0)) return false;
        if (owner_ != 0) locks->leave(owner_);
        const std::scoped_lock lock{mutex_};
        closed_ = !sample();
        closed_signal_.notify_all();
        return true;
    }

private:
    template <class Change>
    void order(const Change& change) {
        {
            const std::scoped_lock lock{mutex_};
            if (ordered_.closing) return;
            change();
            changed_ = true;
        }
        writer_.wake();
    }

    template <class Call>
    void tell(const Call& call) {
        const std::scoped_lock lock{mutex_};
        if (inbox_ != nullptr) call(*inbox_);
    }

    // One that only looks claims nothing: it reads past `unseen_`, and its holdings serve for the window alone.
    bool looking() const { return address_.looking && !address_.ephemeral; }

    std::optional<Position> sample() const { return looking() ? std::nullopt : holdings_.sample(); }

    bool is_due() const { return outcome_.due && *outcome_.due <= wall_now(); }

    void fetch(Store& store, Queue& queue, Room free) {
        if (looking()) {
            outcome_.claimed = peek(store, queue, outcome_.unseen, free);
        } else {
            outcome_.claimed = (address_.ordered ? claim_in_order : claim)(store, queue, owner_, free);
        }
    }

    Room room() const { return holdings_.room(orders_.window); }

    std::optional<Queue> own_queue(Store& store) const {
        const auto queue = find_queue(store, address_);
        return queue && (!address_.ephemeral || queue->owner == owner_) ? queue : std::nullopt;
    }

    Queue subscribe(Store& store) const {
        auto queue = own_queue(store);
        if (queue && linked_) return *queue;
        if (declare_ == Declare::yes) declare(store, address_);
        queue = own_queue(store);
        if (queue) return *queue;
        if (!address_.ephemeral) throw not_found(store, address_);
        return create_ephemeral(store, address_, owner_);
    }

    // Whoever evicts us does so in a transaction, so an ack that gets past this check is still ours to make.
    void check_ownership(Store& store) {
        const auto position = sample();
        if (!position || owns(store, owner_, *position)) return;
        if (const auto range = holdings_.lose()) {
            tell([&](driver::Inbox& inbox) { inbox.lost(range->first, range->second); });
        }
    }

    void write_settlements(Store& store) const {
        const auto& runs = holdings_.runs();
        if (runs.empty()) return;
        for (const auto& run : runs) {
            if (run.unique && run.verb == driver::Settlement::Verb::ack) let_go_of_keys(store, run.first, run.last);
            sqlite::settle(store, owner_, run.first, run.last, run.verb);
        }
        discount(store, runs.front().first, holdings_.freed());
        // An ack may free a key that another consumer waits for.
        const auto queue = address_.ordered ? own_queue(store) : std::nullopt;
        if (queue && has_ready(store, *queue)) store.announce();
    }

    void note_backlog(Store& store, const Queue& queue) {
        // Looking at keys is dear. With no room the answer is not used, and after a claim a wrong one costs one look.
        const bool by_key =
            address_.ordered && !looking() && (orders_.probe || (room().messages > 0 && !outcome_.claimed.storage));
        const bool ready = by_key ? has_ready_in_order(store, queue, owner_) : has_ready(store, queue, outcome_.unseen);
        outcome_.due = next_due(store, queue);
        outcome_.backlog = ready || is_due();
    }

    Writer& writer_;
    const driver::Address address_;
    const Declare declare_;

    std::mutex mutex_;      // Guards this block.
    driver::Inbox* inbox_;  // Null once closed.
    Orders ordered_;
    std::vector<driver::Settlement> settlements_;
    bool changed_ = true;
    std::optional<bool> closed_;  // Whether all was written.
    std::condition_variable closed_signal_;

    // The writer's own.
    Orders orders_;
    std::vector<driver::Settlement> settling_;
    Holdings holdings_;
    LeaseWatcher leases_;
    Outcome outcome_;
    Backoff backoff_;
    Owner owner_ = 0;
    Position unseen_ = 0;
    std::uint32_t beats_ = 0;
    Instant due_ = never;
    bool held_ = false;    // Since the last tick.
    bool wanted_ = false;  // There is reason for a turn.
    bool tick_ = false;
    bool linked_ = false;
    bool down_ = false;
    bool given_up_ = false;
    bool closing_tried_ = false;
    bool finished_ = false;
};

class ConsumerHandle final : public driver::Consumer {
public:
    explicit ConsumerHandle(std::shared_ptr<Receiver> receiver) : receiver_(std::move(receiver)) {}
    ConsumerHandle(const ConsumerHandle&) = delete;
    ConsumerHandle& operator=(const ConsumerHandle&) = delete;
    ~ConsumerHandle() override { receiver_->close({}); }

    void window(driver::Window window) override { receiver_->window(window); }
    void settle(std::span<const driver::Settlement> settlements) override { receiver_->settle(settlements); }
    void probe(std::uint64_t ticket) override { receiver_->probe(ticket); }
    bool close(Deadline deadline) override { return receiver_->close(deadline); }
    std::string reply_address() override { return receiver_->reply_address(); }

private:
    std::shared_ptr<Receiver> receiver_;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(Writer& writer, const driver::Address& address, Declare declare,
                                                driver::Inbox& inbox) {
    auto own = address;
    if (address.kind == driver::Address::Kind::replies) {
        own = {.kind = address.kind, .name = "millrace.reply." + random_name(), .ephemeral = true};
    }
    auto receiver = std::make_shared<Receiver>(writer, std::move(own), declare, inbox);
    writer.join(receiver);
    return std::make_unique<ConsumerHandle>(std::move(receiver));
}

}  // namespace millrace::sqlite
