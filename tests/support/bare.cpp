#include "support/bare.hpp"

namespace bare {

void Watched::change(const std::function<void()>& edit) {
    const std::scoped_lock lock{mutex_};
    edit();
    changed_.notify_all();
}

void Watched::await(const std::string& what, const std::function<bool()>& condition) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, patience + 5s, condition)) throw std::runtime_error{"waited in vain for " + what};
}

Sender::Sender(Driver& driver, const Address& address, Declare declare)
    : producer_(driver.produce(address, declare, *this)) {}

std::uint64_t Sender::send(const Record& record, Duration delay, Duration timeout) {
    producer_->send(std::array{Outgoing{record, delay, ++last_ticket_}}, deadline_in(timeout));
    return last_ticket_;
}

std::optional<Error> Sender::outcome(std::uint64_t ticket) {
    await("a receipt", [&] { return outcomes_.contains(ticket); });
    const std::scoped_lock lock{mutex_};
    return outcomes_.at(ticket);
}

void Sender::publish_all(const Words& bodies) {
    std::vector<std::uint64_t> tickets;
    tickets.reserve(bodies.size());
    for (const auto& body : bodies) tickets.push_back(send({.body = body}));
    for (const auto ticket : tickets) {
        if (const auto error = outcome(ticket)) throw Error{*error};
    }
}

void Sender::publish(const Record& record, Duration delay) {
    if (const auto error = outcome(send(record, delay))) throw Error{*error};
}

void Sender::confirmed(std::span<const Receipt> receipts) noexcept {
    change([&] {
        for (const auto& [ticket, error] : receipts) {
            const auto outcome = error != nullptr ? std::optional{*error} : std::nullopt;
            EXPECT_TRUE(outcomes_.emplace(ticket, outcome).second) << "a second receipt for " << ticket;
        }
    });
}

Receiver::Receiver(Driver& driver, const Address& address, std::uint32_t window, Declare declare)
    : consumer_(driver.consume(address, declare, *this)) {
    consumer_->window({.messages = window});
    await_up();
}

Incoming Receiver::next() {
    await("a delivery", [this] { return taken_ < deliveries_.size(); });
    const std::scoped_lock lock{mutex_};
    return deliveries_[taken_++];
}

Words Receiver::take(std::size_t count) {
    Words bodies;
    while (bodies.size() < count) {
        const auto delivery = next();
        bodies.emplace_back(delivery.record.body);
        settle(delivery);
    }
    return bodies;
}

Words Receiver::walk(const std::function<bool(const std::string&)>& acks) {
    Words kept;
    for (auto deadline = deadline_in(patience); std::chrono::steady_clock::now() < deadline;) {
        const auto backlog = probe();
        std::vector<Settlement> settlements;
        change([&] {
            for (; taken_ < deliveries_.size(); ++taken_) {
                std::string body{deliveries_[taken_].record.body};
                const bool ack = acks(body);
                settlements.push_back(
                    {deliveries_[taken_].token, ack ? Settlement::Verb::ack : Settlement::Verb::keep});
                if (!ack) kept.push_back(std::move(body));
            }
        });
        if (settlements.empty() && backlog == Backlog::none) return kept;
        if (!settlements.empty()) deadline = deadline_in(patience);
        consumer_->settle(settlements);
    }
    throw std::runtime_error{"the walk stalled"};
}

void Receiver::settle(const Incoming& delivery, Settlement::Verb verb) {
    consumer_->settle(std::array{Settlement{delivery.token, verb}});
}

Backlog Receiver::probe() {
    consumer_->probe(++asked_);
    await("a probe's answer", [this] { return answered_ == asked_; });
    return backlog_;
}

std::size_t Receiver::untaken() {
    probe();
    const std::scoped_lock lock{mutex_};
    return deliveries_.size() - taken_;
}

Error Receiver::await_down() {
    await("the link to go down", [this] { return downs_seen_ < downs_.size(); });
    const std::scoped_lock lock{mutex_};
    return downs_[std::exchange(downs_seen_, downs_.size())];
}

void Receiver::await_up() {
    await("the link to come up", [this] {
        if (!downs_.empty() && !downs_.back().retryable()) throw Error{downs_.back()};
        if (up_) downs_seen_ = downs_.size();
        return up_;
    });
}

int Receiver::outages() {
    const std::scoped_lock lock{mutex_};
    return static_cast<int>(downs_.size());
}

std::vector<Token> Receiver::lost_ends() {
    const std::scoped_lock lock{mutex_};
    return lost_;
}

void Receiver::link(const Error* down) noexcept {
    change([&] {
        up_ = down == nullptr;
        if (!up_) downs_.push_back(*down);
    });
}

void Receiver::deliver(Batch batch) noexcept {
    change([&] {
        deliveries_.insert(deliveries_.end(), batch.items.begin(), batch.items.end());
        batches_.push_back(batch);
    });
}

void Receiver::lost(Token first, Token last) noexcept {
    change([&] { lost_.insert(lost_.end(), {first, last}); });
}

void Receiver::probed(std::uint64_t ticket, Backlog backlog) noexcept {
    change([&] {
        answered_ = ticket;
        backlog_ = backlog;
    });
}

Capabilities prepare(Driver& driver, const Address& address, Declare declare) {
    return driver.prepare(address, declare, deadline_in(patience));
}

std::map<std::string, std::string> headers_of(const Incoming& delivery) {
    std::map<std::string, std::string> headers;
    for (const auto& header : delivery.record.headers) headers.emplace(header.name, header.value);
    return headers;
}

Words numbers(int count) {
    Words words(count);
    for (int i = 0; i < count; ++i) words[i] = std::to_string(i);
    return words;
}

testing::Matcher<std::optional<Error>> failed(ErrorCode code, bool may_arrive, const std::string& words) {
    using testing::Property;
    return testing::Optional(testing::AllOf(Property("what", &Error::what, HasSubstr(words)),
                                            Property("code", &Error::code, code),
                                            Property("may_arrive", &Error::may_arrive, may_arrive)));
}

}  // namespace bare
