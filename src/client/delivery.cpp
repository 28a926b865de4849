#include "client/delivery.hpp"

#include <fmt/core.h>

#include "client/copy.hpp"
#include "client/sweep_pass.hpp"
#include "core/access.hpp"

namespace millrace {
namespace detail {
namespace {

using Verb = driver::Settlement::Verb;

void settle(const Route& route, const Message& message, Verb verb) {
    route.source().receiver().settle({Access::incoming(message).token, verb});
}

/// The copy is stored before the ack, so a crash between the two repeats the message rather than losing it.
void replace(const Route& route, const Message& message, const driver::Batch& copy, Destination& to, Duration delay) {
    const auto longest = to.prepare().max_delay;
    if (delay > Duration{} && longest == Duration{}) {
        throw Error{ErrorCode::unsupported, fmt::format("cannot delay on {}: it has no delayed delivery", to.label())};
    }
    to.publisher().send_and_wait(
        {.record = copy.items.front().record, .delay = std::clamp(delay, {}, longest), .replaces = true});
    settle(route, message, Verb::ack);
}

/// A wait longer than the broker's longest is made in several trips. True if this message has gone on another.
bool postponed(const Route& route, const Message& message) {
    const auto progress = marks::progress_of(Access::incoming(message).record);
    const auto now = route.connection->clock().wall();
    if (progress.due.value_or(now) <= now || route.source().prepare().max_delay == Duration{}) return false;
    replace(route, message, retry_copy(message, progress), route.source(), *progress.due - now);
    return true;
}

}  // namespace

Message message_of(const Route& route, driver::Batch one) {
    auto message = route.blank_message();
    Access::show(message, one.items.data(), std::move(one.storage));
    Access::set_attempt(message, marks::progress_of(one.items.front().record).attempt);
    return message;
}

driver::Batch rejected_copy(const Route& route, const Message& message, std::string_view why) {
    const DeadLetter letter{.reason = std::string{why},
                            .handler = {},
                            .origin = route.source().address().queue_name(),
                            .attempts = message.attempt(),
                            .time = route.connection->clock().wall()};
    return dead_copy(message, letter, marks::progress_of(Access::incoming(message).record).done);
}

std::vector<Delivery> receive(const std::shared_ptr<const Route>& route, std::size_t max, Duration wait) {
    auto& source = route->source();
    source.prepare();
    source.receiver().subscribe();
    const auto deadline = deadline_in(wait);
    std::vector<Delivery> deliveries;
    while (deliveries.empty() && max > 0) {
        for (auto& one : source.receiver().take(max, deadline - std::chrono::steady_clock::now())) {
            deliveries.push_back(Access::make<Delivery>(message_of(*route, std::move(one)), route));
        }
        if (deliveries.empty()) break;
        std::erase_if(deliveries, [&](const Delivery& each) { return postponed(*route, each.message()); });
    }
    return deliveries;
}

std::vector<Message> peek(const Route& route, std::size_t max, Duration wait, Peek how) {
    auto& connection = *route.connection;
    auto address = route.source().address();
    const auto capabilities =
        connection.driver().prepare(address, driver::Declare::no, deadline_in(connection.timeout()));
    if (how != Peek::by_force) refuse_to_wear_out(capabilities);
    address.looking = true;
    // Closing the receiver releases what it holds.
    Receiver receiver{connection.driver(), address, driver::Declare::no, connection.timeout()};
    std::vector<Message> messages;
    for (; messages.size() < max; wait = {}) {
        auto taken = receiver.take(max - messages.size(), wait);
        if (taken.empty()) break;
        for (auto& one : taken) messages.push_back(message_of(route, std::move(one)));
    }
    return messages;
}

}  // namespace detail

Delivery::Delivery(Message message, std::shared_ptr<const detail::Route> route)
    : message_(std::move(message)), route_(std::move(route)) {}

Delivery& Delivery::operator=(Delivery&& other) noexcept {
    if (this != &other) {
        release();
        message_ = std::move(other.message_);
        route_ = std::move(other.route_);
    }
    return *this;
}

Delivery::~Delivery() { release(); }

void Delivery::release() noexcept {
    if (route_) detail::settle(*route_, message_, detail::Verb::release);
}

const detail::Route& Delivery::unsettled() const {
    if (!route_) throw Error{ErrorCode::invalid_argument, "this delivery has been settled already"};
    return *route_;
}

void Delivery::ack() {
    detail::settle(unsettled(), message_, detail::Verb::ack);
    route_.reset();
}

void Delivery::retry_after(Duration delay) {
    const auto& route = unsettled();
    auto progress = marks::progress_of(detail::Access::incoming(message_).record);
    progress.attempt = detail::next_attempt(message_);
    progress.due = marks::due_after(route.connection->clock().wall(), delay);
    detail::replace(route, message_, detail::retry_copy(message_, progress), route.source(), delay);
    route_.reset();
}

void Delivery::reject(std::string_view why) {
    const auto& route = unsettled();
    detail::replace(route, message_, detail::rejected_copy(route, message_, why), route.dead_letters(), {});
    route_.reset();
}

}  // namespace millrace
