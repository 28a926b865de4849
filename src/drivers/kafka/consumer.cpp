#include "drivers/kafka/consumer.hpp"

#include "core/text.hpp"
#include "drivers/kafka/session.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto between_sessions = 250ms;
constexpr auto time_to_erase = 3s;

/// A group's commits expire once it has been empty for a week, and what they hid would then be back.
void erase_if_asked(const Reader& reader) {
    if (reader.address.erasing) reader.admin.erase_finished(reader.address, {deadline_in(time_to_erase)});
}

void rest(Mailbox& mailbox, const std::function<bool()>& closing) {
    const auto again = deadline_in(between_sessions);
    while (!closing() && std::chrono::steady_clock::now() < again) mailbox.bell.wait_until(again);
}

/// The consumer's thread: one session after another, until it is closed or can never read.
void read(Reader& reader) {
    auto& mailbox = reader.mailbox;
    // The order to close comes a moment before the token fires, and a session may end on it in between.
    const auto closing = [&] { return reader.orders.close || mailbox.closing.stop_requested(); };
    bool committed = true;
    while (!closing()) {
        std::optional<Session> session;
        bool hopeless = false, vanished = false;
        try {
            session.emplace(reader, reader.admin.sources(reader.address, reader.declare, reader.patience()));
            session->run();
        } catch (const Error& error) {
            // The next session makes the topic again, or finds that it may not.
            vanished = session && error.code() == ErrorCode::not_found;
            const auto told = vanished ? Error{ErrorCode::unavailable, error.what()} : error;
            mailbox.link(&told);
            hopeless = !told.retryable();
        } catch (...) {
            const Error error{ErrorCode::unavailable, describe(std::current_exception())};
            mailbox.link(&error);
        }
        reader.remember_places();
        // The topic may be a new one of the same name, where our offsets would skip records.
        if (vanished) reader.remembered.clear();
        if (!hopeless && !closing()) reader.holdings.revoke_all();
        if (session) committed = session->commit_last();
        reader.holdings.revoke_all();
        if (closing()) mailbox.closed(committed, false);
        if (session && committed) session->leave();
        if (closing()) erase_if_asked(reader);
        if (hopeless || closing()) mailbox.closed(committed, true);
        if (hopeless) return;
        session.reset();
        rest(mailbox, closing);
    }
    mailbox.closed(committed, true);
}

class Consumer final : public driver::Consumer {
public:
    explicit Consumer(std::shared_ptr<Reader> reader) : reader_(std::move(reader)) {}
    ~Consumer() override { reader_->mailbox.close({}); }

    void window(driver::Window window) override {
        reader_->mailbox.order([&](Orders& orders) { orders.window = window; });
    }

    void settle(std::span<const driver::Settlement> settlements) override {
        reader_->mailbox.order([&](Orders& orders) {
            orders.settlements.insert(orders.settlements.end(), settlements.begin(), settlements.end());
        });
    }

    void probe(std::uint64_t ticket) override {
        reader_->mailbox.order([&](Orders& orders) { orders.probe = ticket; });
    }

    bool close(Deadline deadline) override { return reader_->mailbox.close(deadline); }

private:
    const std::shared_ptr<Reader> reader_;
};

}  // namespace

std::unique_ptr<driver::Consumer> make_consumer(const Settings& settings, Admin& admin, Background& background,
                                                const driver::Address& address, driver::Declare declare,
                                                driver::Inbox& inbox) {
    auto reader = std::make_shared<Reader>(settings, admin, address, declare, inbox);
    background.run([reader] { read(*reader); });
    return std::make_unique<Consumer>(std::move(reader));
}

}  // namespace millrace::kafka
