#include "amqp/fixture.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "drivers/amqp/driver.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr)
        throw std::runtime_error{std::string{name} + " is not set; run this with scripts/with-broker"};
    return value;
}

Words join(Words front, const Words& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

void evaluate(const std::string& erlang) { brokers({"ctl", variable("BROKER_NAME"), "eval", erlang}); }

std::string new_name() { return "amqp-test-" + std::to_string(std::random_device{}()); }

}  // namespace

Process::Process(Words command) {
    std::vector<char*> arguments;
    for (auto& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error{"cannot make a pipe"};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int failure = posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure != 0) throw std::runtime_error{"cannot run " + command[0]};
    output_ = fdopen(ends[0], "r");
}

Process::~Process() {
    while (std::fgetc(output_) != EOF) continue;
    std::fclose(output_);
    int status = -1;
    waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0) << "a child process failed";
}

std::string Process::line() {
    std::string text;
    for (int letter = 0; (letter = std::fgetc(output_)) != EOF && letter != '\n';) text += static_cast<char>(letter);
    return text;
}

Process start_plain(const Words& command) {
    return Process{join({MILLRACE_PYTHON, MILLRACE_PLAIN_CLIENT, variable("BROKER_URL")}, command)};
}

std::string plain(const Words& command) { return start_plain(command).line(); }

std::string brokers(const Words& command) { return Process{join({variable("BROKER_SCRIPT")}, command)}.line(); }

BrokerChange::BrokerChange(const std::string& change, std::string undo) : undo_(std::move(undo)) { evaluate(change); }

BrokerChange::~BrokerChange() { evaluate(undo_); }

Url broker_url(const std::map<std::string, std::string>& parameters) {
    auto url = Url::parse(variable("BROKER_URL"));
    url.parameters.insert(parameters.begin(), parameters.end());
    return url;
}

Url at_port(Url url, std::uint16_t port) {
    url.hosts.at(0).port = port;
    return url;
}

std::uint16_t broker_port() { return broker_url().hosts.at(0).port.value(); }

std::uint16_t closed_port() { return support::Relay{broker_port()}.port(); }

Address new_queue(const std::string& suffix) { return {.name = new_name() + suffix}; }

Address new_topic(Words bindings) {
    return {.kind = Address::Kind::topic, .name = new_name(), .bindings = std::move(bindings)};
}

Address group_of(const Address& topic, std::string group, Words bindings) {
    return {
        .kind = Address::Kind::group, .name = topic.name, .group = std::move(group), .bindings = std::move(bindings)};
}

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

std::unique_ptr<Driver> open(const Url& url) { return amqp::make_driver(url); }

Capabilities prepare(Driver& driver, const Address& address, Declare declare) {
    return driver.prepare(address, declare, deadline_in(patience));
}

std::uint64_t ready(Driver& driver, const Address& address) {
    return driver.depth(address, deadline_in(patience)).ready.value();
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

}  // namespace amqp_test
