#include "drivers/memory/driver.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text.hpp"
#include "drivers/memory/store.hpp"

namespace millrace::memory {
namespace {

using driver::Address;
using driver::Declare;

std::string label(const Address& address) {
    return fmt::format("{} {}", address.kind == Address::Kind::topic ? "topic" : "queue", quote(address.queue_name()));
}

Error missing(ErrorCode code, const Address& address) { return {code, label(address) + " does not exist"}; }

class Consumer final : public driver::Consumer {
public:
    Consumer(Store& store, Address address, Declare declare, driver::Inbox& inbox)
        : store_(store), address_(std::move(address)) {
        const std::scoped_lock lock{store_.mutex()};
        if (address_.kind == Address::Kind::replies) address_ = store_.new_reply_queue();
        if (declare == Declare::yes || address_.ephemeral) store_.create(address_);
        queue_ = store_.find(address_);
        if (queue_ == nullptr) {
            const auto error = missing(ErrorCode::not_found, address_);
            inbox.link(&error);
            return;
        }
        reader_ = &queue_->attach(inbox);
        inbox.link(nullptr);
    }

    ~Consumer() override { close({}); }

    void window(driver::Window window) override {
        change([&] { reader_->window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        const std::scoped_lock lock{store_.mutex()};
        if (reader_ == nullptr) return;
        queue_->settle(*reader_, settlements);
        queue_->offer();
    }

    void probe(std::uint64_t ticket) override {
        change([&] {
            queue_->deliver();
            reader_->inbox->probed(ticket, queue_->depth().ready == 0U ? driver::Backlog::none : driver::Backlog::some);
        });
    }

    bool close(Deadline /*deadline*/) override {
        const std::scoped_lock lock{store_.mutex()};
        if (reader_ == nullptr) return true;
        queue_->detach(*std::exchange(reader_, nullptr));
        queue_->deliver();
        if (address_.ephemeral) store_.remove(address_);
        return true;
    }

    std::string reply_address() override { return address_.name; }

private:
    template <class Edit>
    void change(Edit edit) {
        const std::scoped_lock lock{store_.mutex()};
        if (reader_ == nullptr) return;
        edit();
        queue_->deliver();
    }

    Store& store_;
    Address address_;
    Queue* queue_ = nullptr;
    Queue::Reader* reader_ = nullptr;  // Null once closed.
};

class Producer final : public driver::Producer {
public:
    Producer(Store& store, Address address, Declare declare, driver::Outbox& outbox)
        : store_(store), address_(std::move(address)), outbox_(outbox) {
        const std::scoped_lock lock{store_.mutex()};
        if (declare == Declare::yes && !address_.ephemeral && !store_.exists(address_)) store_.create(address_);
    }

    void send(std::span<const driver::Outgoing> messages, Deadline /*deadline*/) override {
        const std::scoped_lock lock{store_.mutex()};
        for (const auto& message : messages) {
            std::optional<Error> error;
            if (!store_.publish(address_, message)) error = missing(ErrorCode::unroutable, address_);
            const driver::Receipt receipt{message.ticket, error ? &*error : nullptr};
            outbox_.confirmed({&receipt, 1});
        }
    }

    void close(Deadline /*deadline*/) override {}

private:
    Store& store_;
    const Address address_;
    driver::Outbox& outbox_;
};

class Driver final : public driver::Driver {
public:
    Driver(std::shared_ptr<Store> store, bool stand_in) : store_(std::move(store)), stand_in_(stand_in) {}

    driver::Capabilities prepare(const Address& address, Declare declare, Deadline /*deadline*/) override {
        const std::scoped_lock lock{store_->mutex()};
        // An ephemeral group is made by its consumer.
        const auto needed = address.ephemeral ? Address{.kind = Address::Kind::topic, .name = address.name} : address;
        if (declare == Declare::yes) store_->create(needed);
        if (!store_->exists(needed)) throw missing(ErrorCode::not_found, needed);
        return {.destination = label(address),
                .counts_deliveries = true,
                .elastic_window = true,
                .filters = true,
                .is_log = stand_in_,
                .carries_replies = true,
                .keeps_unique = true,
                .min_priority = -top_priority,
                .max_priority = top_priority,
                .max_delay = Duration::max(),
                .max_bytes = std::size_t{128} << 20U,
                .max_window = 4096,
                .publish_window = 4096};
    }

    std::unique_ptr<driver::Consumer> consume(const Address& address, Declare declare, driver::Inbox& inbox) override {
        return std::make_unique<Consumer>(*store_, address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const Address& address, Declare declare,
                                              driver::Outbox& outbox) override {
        return std::make_unique<Producer>(*store_, address, declare, outbox);
    }

    driver::Depth depth(const Address& address, Deadline /*deadline*/) override {
        const std::scoped_lock lock{store_->mutex()};
        const auto* queue = store_->find(address);
        if (queue == nullptr) throw missing(ErrorCode::not_found, address);
        return queue->depth();
    }

private:
    std::shared_ptr<Store> store_;
    bool stand_in_;
};

}  // namespace

std::unique_ptr<driver::Driver> make_stand_in(std::shared_ptr<Store> store) {
    return std::make_unique<Driver>(std::move(store), true);
}

std::unique_ptr<driver::Driver> make_driver(const Url& url) {
    url.allow_only({});
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<Store>> stores;
    const std::scoped_lock lock{mutex};
    auto& store = stores[url.redacted()];
    if (!store) store = std::make_shared<Store>();
    return std::make_unique<Driver>(store, false);
}

}  // namespace millrace::memory
