#include "client/publisher.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/clock.hpp"
#include "core/random_name.hpp"

namespace millrace::detail {

Publisher::Publisher(driver::Driver& driver, const driver::Address& address, driver::Declare declare,
                     std::string context, Duration timeout)
    : ledger_(std::make_shared<Ledger>(std::move(context))),
      producer_(driver.produce(address, declare, *ledger_)),
      timeout_(timeout),
      id_prefix_(random_name() + '-') {}

Publisher::~Publisher() {
    producer_->close(deadline_in(timeout_));
    producer_.reset();
    ledger_->shut();
    if (callback_thread_.get_id() == std::this_thread::get_id()) {
        callback_thread_.detach();  // It cannot join itself. It owns the ledger, and ends with its last callback.
    } else if (callback_thread_.joinable()) {
        callback_thread_.join();
    }
}

void Publisher::fit(const driver::Capabilities& capabilities) {
    ledger_->resize(capabilities.publish_window);
    assigns_ids_ = !capabilities.assigns_ids;
}

std::uint64_t Publisher::open(std::size_t bytes, Room room, Listener listener, PublishCallback&& done) {
    if (listener == Listener::users && done) {
        std::call_once(started_, [this] { callback_thread_ = std::thread{&Ledger::call_back, ledger_}; });
    }
    return ledger_->open(bytes, room, listener, std::move(done));
}

void Publisher::fail(const Error& error, PublishCallback done) {
    const driver::Receipt receipt{open(0, Room::wait, Listener::users, std::move(done)), &error};
    ledger_->close({&receipt, 1}, "");
}

void Publisher::pass_on(driver::Outgoing& message, std::uint64_t ticket) {
    message.ticket = ticket;
    std::array<char, 48> id;  // NOLINT(*-member-init): written before it is read
    if (message.record.id.empty() && assigns_ids_) {
        char* digits = std::ranges::copy(id_prefix_, id.data()).out;
        message.record.id = {id.data(), std::to_chars(digits, id.data() + id.size(), ticket, 16).ptr};
    }
    producer_->send({&message, 1}, loose_deadline_in(timeout_));
}

void Publisher::send(driver::Outgoing&& message, Room room, Listener listener, PublishCallback&& done) {
    pass_on(message, open(message.record.body.size(), room, listener, std::move(done)));
}

void Publisher::send_and_wait(driver::Outgoing&& message) {
    Ledger::Waiter waiter;
    pass_on(message, ledger_->open(message.record.body.size(), waiter));
    if (waiter.is_behind_stream()) hurry();
    waiter.wait();
}

bool Publisher::wait(Deadline deadline) {
    if (ledger_->has_unconfirmed()) hurry();
    return ledger_->wait(deadline);
}

std::exception_ptr Publisher::unreported() { return ledger_->peek_unreported(); }

void Publisher::throw_unreported() {
    if (const auto failure = ledger_->take_unreported()) std::rethrow_exception(failure);
}

}  // namespace millrace::detail
