#include "client/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

using Kind = driver::Address::Kind;

std::string read_password(const std::string& path) {
    std::ifstream file{path};
    std::string line;
    if (!std::getline(file, line)) {
        throw Error{ErrorCode::invalid_argument, fmt::format("cannot read a line from password_file {}", quote(path))};
    }
    return std::string{without_line_marks(line)};
}

std::string key_of(const driver::Address& address) {
    auto key = fmt::format("{}{:d}{:d}{}\n{}", static_cast<int>(address.kind), address.dead_letters,
                           address.from_newest, address.name, address.group);
    for (const auto& binding : address.bindings) key += '\n' + binding;
    return key;
}

std::string name_in_errors(const driver::Address& address) {
    if (address.kind == Kind::replies) return "a caller's reply queue";
    return (address.kind == Kind::topic ? "topic " : "queue ") + quote(address.queue_name());
}

template <class Make>
void make_once(std::atomic<bool>& made, std::mutex& mutex, Make make) {
    if (made.load(std::memory_order_acquire)) return;
    const std::scoped_lock lock{mutex};
    if (made) return;
    make();
    made = true;
}

}  // namespace

Destination::Destination(Connection& connection, driver::Address address)
    : connection_(&connection),
      address_(std::move(address)),
      label_(fmt::format("{} on {}", name_in_errors(address_), connection.redacted_url())) {}

const driver::Capabilities& Destination::prepare(Deadline deadline) {
    if (prepared_) return capabilities_;
    // Not under the mutex: preparing twice is harmless, and each caller keeps its own deadline.
    auto capabilities = connection_->driver().prepare(address_, connection_->declare(), deadline);
    if (!address_.bindings.empty() && !capabilities.filters && address_.kind == Kind::group) {
        throw Error{ErrorCode::unsupported, "this broker cannot filter by bindings; use handlers with .event instead"};
    }
    if (address_.from_newest && !capabilities.is_log) {
        throw Error{ErrorCode::unsupported,
                    "start_from is for a log such as Kafka; a queue starts at its oldest message"};
    }
    make_once(prepared_, mutex_, [&] {
        capabilities_ = std::move(capabilities);
        if (publisher_) publisher_->fit(capabilities_);
    });
    return capabilities_;
}

const driver::Capabilities& Destination::prepare() {
    return prepared_ ? capabilities_ : prepare(deadline_in(connection_->timeout()));
}

Publisher& Destination::publisher() {
    make_once(publishing_, mutex_, [this] {
        publisher_ = std::make_unique<Publisher>(connection_->driver(), address_, connection_->declare(),
                                                 "cannot publish to " + label_, connection_->timeout());
        if (prepared_) publisher_->fit(capabilities_);
    });
    return *publisher_;
}

Receiver& Destination::receiver() {
    make_once(receiving_, mutex_, [this] {
        receiver_ =
            std::make_unique<Receiver>(connection_->driver(), address_, connection_->declare(), connection_->timeout());
    });
    return *receiver_;
}

std::exception_ptr Destination::finish_publishing(Deadline deadline) {
    if (!publishing_) return nullptr;
    if (!publisher_->wait(deadline))
        throw Error{ErrorCode::timeout, "publishes to " + label_ + " are still unconfirmed"};
    return publisher_->unreported();
}

void Destination::throw_unreported() {
    if (publishing_) publisher_->throw_unreported();
}

void Destination::finish_settling() {
    if (receiving_) receiver_->flush();
}

Connection::Connection(std::string_view url, const driver::Factory& factory, std::shared_ptr<const Clock> clock)
    : url_(url), clock_(std::move(clock)) {
    auto parsed = Url::parse(url);
    redacted_url_ = parsed.redacted();
    if (const auto declare = parsed.parameter("declare")) {
        declare_ = parse_bool("the URL's declare", *declare) ? driver::Declare::yes : driver::Declare::no;
    }
    if (const auto timeout = parsed.parameter("publish_timeout")) {
        timeout_ = parse_duration(*timeout);
        if (timeout_ <= Duration{}) throw Error{ErrorCode::invalid_argument, "publish_timeout must be above 0"};
    }
    if (const auto path = parsed.parameter("password_file")) {
        if (parsed.password) throw Error{ErrorCode::invalid_argument, "the URL has a password and a password_file"};
        parsed.password = read_password(std::string{*path});
    }
    driver_ = factory(parsed);
}

Destination& Connection::destination(const driver::Address& address) {
    const std::scoped_lock lock{mutex_};
    return destinations_.try_emplace(key_of(address), *this, address).first->second;
}

Replies& Connection::reply_queue() {
    const std::scoped_lock lock{mutex_};
    if (!reply_queue_) reply_queue_ = std::make_unique<Replies>(*driver_);
    return *reply_queue_;
}

void Connection::finish_publishing(Deadline deadline) {
    std::vector<Destination*> all;
    {
        const std::scoped_lock lock{mutex_};
        for (auto& [key, destination] : destinations_) all.push_back(&destination);
    }
    std::exception_ptr unreported;
    for (auto* destination : all) {
        if (auto failure = destination->finish_publishing(deadline)) unreported = std::move(failure);
    }
    if (unreported)
        throw Error{ErrorCode::unavailable, "a publish failed, and nothing flushed it: " + describe(unreported)};
}

}  // namespace millrace::detail
