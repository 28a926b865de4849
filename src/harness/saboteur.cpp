#include "harness/saboteur.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "runtime/station.hpp"

namespace millrace::detail {

using test::Faults;

class Saboteur::Consumer final : public driver::Consumer, driver::Inbox {
public:
    Consumer(Saboteur& saboteur, driver::Driver& reliable, const driver::Address& address, driver::Declare declare,
             driver::Inbox& worker)
        : saboteur_(saboteur),
          dice_(saboteur.dice()),
          queue_(address.queue_name()),
          ordered_(address.ordered),
          worker_(worker),
          broker_(reliable.consume(address, declare, *this)) {
        saboteur_.consumers_.push_back(this);
    }
    Consumer(const Consumer&) = delete;
    Consumer& operator=(const Consumer&) = delete;
    ~Consumer() override { std::erase(saboteur_.consumers_, this); }

    bool pass_on() {
        bool any = false;
        for (; lent_.size() < room_; any = true) {
            auto next = pick();
            if (!next) break;
            const auto& item = next->items.front();
            lent_.emplace(item.token, item.record.id);
            worker_.deliver(std::move(*next));
        }
        return any;
    }

    void window(driver::Window window) override {
        room_ = window.messages;
        if (window.messages > 0) window.messages += lookahead;
        broker_->window(window);
        if (room_ > 0) return;
        for (const auto& one : take_waiting()) {
            const driver::Settlement release{one.items.front().token, Verb::release};
            broker_->settle({&release, 1});
        }
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        for (auto settlement : settlements) {
            const auto lent = lent_.extract(settlement.token);
            if (saboteur_.crashed_ || !lent) continue;
            if (settlement.verb == Verb::ack && !acknowledge(lent.mapped())) settlement.verb = Verb::release;
            if (!saboteur_.crashed_) broker_->settle({&settlement, 1});
        }
    }

    void probe(std::uint64_t ticket) override { broker_->probe(ticket); }
    bool close(Deadline deadline) override { return broker_->close(deadline); }

private:
    using Verb = driver::Settlement::Verb;

    /// How many messages are fetched beyond the worker's window, to have some that can overtake.
    static constexpr std::uint32_t lookahead = 8;

    void link(const Error* down) noexcept override { worker_.link(down); }
    void lost(driver::Token first, driver::Token last) noexcept override { worker_.lost(first, last); }
    void probed(std::uint64_t ticket, driver::Backlog backlog) noexcept override { worker_.probed(ticket, backlog); }

    void deliver(driver::Batch batch) noexcept override {
        const std::scoped_lock lock{mutex_};
        for (const auto& item : batch.items) waiting_.push_back({{&item, 1}, batch.storage});
    }

    std::deque<driver::Batch> take_waiting() {
        const std::scoped_lock lock{mutex_};
        return std::exchange(waiting_, {});
    }

    std::optional<driver::Batch> pick() {
        const std::scoped_lock lock{mutex_};
        if (waiting_.empty()) return std::nullopt;
        const auto record_of = [](const driver::Batch& one) -> const auto& { return one.items.front().record; };
        auto chosen = waiting_.begin();
        while (chosen + 1 != waiting_.end() && dice_.roll(&Faults::reorder)) ++chosen;
        if (const auto key = record_of(*chosen).key; ordered_ && !key.empty()) {
            chosen = std::ranges::find(waiting_, key, [&](const auto& one) { return record_of(one).key; });
        }
        const auto overtaken = chosen == waiting_.begin() ? "" : record_of(waiting_.front()).id;
        dice_.note(fmt::format("{}: {} is delivered{}{}", queue_, record_of(*chosen).id,
                               overtaken.empty() ? "" : ", ahead of ", overtaken));
        auto one = std::move(*chosen);
        waiting_.erase(chosen);
        return one;
    }

    bool acknowledge(const std::string& id) {
        if (dice_.roll(&Faults::crash)) {
            saboteur_.crashed_ = true;
            dice_.note(fmt::format("{}: the worker crashes before it acks {}", queue_, id));
            return false;
        }
        const bool heard = !dice_.roll(&Faults::lose_ack);
        dice_.note(heard ? fmt::format("{}: {} is acked", queue_, id)
                         : fmt::format("{}: the ack of {} is lost", queue_, id));
        return heard;
    }

    Saboteur& saboteur_;
    Dice& dice_;
    const std::string queue_;
    const bool ordered_;
    driver::Inbox& worker_;
    std::size_t room_ = 0;
    std::map<driver::Token, std::string> lent_;  // The ids of what the worker has.

    std::mutex mutex_;  // Guards what is waiting.
    std::deque<driver::Batch> waiting_;

    const std::unique_ptr<driver::Consumer> broker_;  // Declared last, since it calls back.
};

class Saboteur::Producer final : public driver::Producer, driver::Outbox {
public:
    Producer(Dice& dice, driver::Driver& reliable, const driver::Address& address, driver::Declare declare,
             driver::Outbox& sender)
        : dice_(dice), address_(address), sender_(sender), broker_(reliable.produce(address, declare, *this)) {}

    void send(std::span<const driver::Outgoing> messages, Deadline deadline) override {
        for (auto message : messages) {
            const auto id = message.record.id.empty() ? dice_.new_id() : std::string{message.record.id};
            message.record.id = id;
            const bool twice = !address_.dead_letters && dice_.roll(&Faults::duplicate);
            const auto to = address_.name.empty() ? "replies" : address_.queue_name();
            dice_.note(fmt::format("{}: {} is sent{}", to, id, twice ? ", and arrives twice" : ""));
            broker_->send({&message, 1}, deadline);
            message.ticket = no_ticket;
            if (twice) broker_->send({&message, 1}, deadline);
        }
    }

    void close(Deadline deadline) override { broker_->close(deadline); }

private:
    static constexpr std::uint64_t no_ticket = 0;

    void confirmed(std::span<const driver::Receipt> receipts) noexcept override {
        for (const auto& receipt : receipts) {
            if (receipt.ticket != no_ticket) sender_.confirmed({&receipt, 1});
        }
    }

    Dice& dice_;
    const driver::Address address_;
    driver::Outbox& sender_;
    const std::unique_ptr<driver::Producer> broker_;
};

class Saboteur::Driver final : public driver::Driver {
public:
    Driver(std::shared_ptr<Saboteur> saboteur, std::unique_ptr<driver::Driver> reliable)
        : saboteur_(std::move(saboteur)), reliable_(std::move(reliable)) {}

    driver::Capabilities prepare(const driver::Address& address, driver::Declare declare, Deadline deadline) override {
        auto capabilities = reliable_->prepare(address, declare, deadline);
        capabilities.assigns_ids = true;  // A publisher's own are random.
        return capabilities;
    }

    std::unique_ptr<driver::Consumer> consume(const driver::Address& address, driver::Declare declare,
                                              driver::Inbox& inbox) override {
        // The test's own readers block, so nobody would pass their messages on.
        if (dynamic_cast<Station*>(&inbox) == nullptr) return reliable_->consume(address, declare, inbox);
        return std::make_unique<Consumer>(*saboteur_, *reliable_, address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare declare,
                                              driver::Outbox& outbox) override {
        return std::make_unique<Producer>(saboteur_->dice(), *reliable_, address, declare, outbox);
    }

    driver::Depth depth(const driver::Address& address, Deadline deadline) override {
        return reliable_->depth(address, deadline);
    }

private:
    const std::shared_ptr<Saboteur> saboteur_;
    const std::unique_ptr<driver::Driver> reliable_;
};

std::unique_ptr<driver::Driver> Saboteur::wrap(std::unique_ptr<driver::Driver> reliable) {
    return std::make_unique<Driver>(shared_from_this(), std::move(reliable));
}

bool Saboteur::deliver() {
    bool any = false;
    for (auto* consumer : consumers_) any = consumer->pass_on() || any;
    return any;
}

}  // namespace millrace::detail
