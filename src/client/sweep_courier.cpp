#include "client/sweep_courier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/marks.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr auto wait_after_failure = std::chrono::milliseconds{500};

bool blames_the_message(const Error& error) {
    return error.code() == ErrorCode::too_large || error.code() == ErrorCode::invalid_argument ||
           error.code() == ErrorCode::unsupported;
}

}  // namespace

Courier::Courier(Connection& connection, const Destination& to, driver::Capabilities capabilities, Alarm& alarm,
                 bool replacing)
    : connection_(connection),
      to_(to),
      capabilities_(std::move(capabilities)),
      alarm_(alarm),
      replacing_(replacing),
      producer_(connection.driver().produce(to.address(), connection.declare(), *this)) {}

Courier::~Courier() = default;

void Courier::add(Message original, driver::Batch copy) { unsent_.push_back({std::move(original), std::move(copy)}); }

void Courier::send(Instant now) {
    if (!failed_.empty() || now < resume_) return;
    if (sent_.empty()) deadline_ = after(now, connection_.timeout());
    if (deadline_ - now < connection_.timeout() / 2) return;

    const std::size_t window = wary_ ? 1 : std::max(capabilities_.publish_window, 1U);
    const auto wall = connection_.clock().wall();
    std::vector<driver::Outgoing> messages;
    for (; !unsent_.empty() && sent_.size() < window; unsent_.pop_front()) {
        auto message = outgoing(unsent_.front(), wall);
        message.ticket = first_ticket_ + sent_.size();
        sent_.push_back(std::move(unsent_.front()));
        if (const auto error = refusal(message.record)) {
            const driver::Receipt receipt{message.ticket, &*error};
            confirmed({&receipt, 1});
        } else {
            messages.push_back(message);
        }
    }
    if (!messages.empty()) producer_->send(messages, deadline_);
}

driver::Outgoing Courier::outgoing(const Parcel& parcel, Timestamp now) const {
    driver::Outgoing message{.record = parcel.copy.items.front().record, .replaces = replacing_};
    if (to_.address().kind == driver::Address::Kind::topic) {
        message.record.routing_key = marks::value_of(message.record, marks::routing_key);
    }
    // Where that is too short, whoever receives it early sees its due time and waits.
    const Duration wait = marks::progress_of(message.record).due.value_or(now) - now;
    message.delay = std::clamp(wait, {}, capabilities_.max_delay);
    return message;
}

std::optional<Error> Courier::refusal(const driver::Record& record) const {
    if (record.tombstone && !capabilities_.is_log) return Error{ErrorCode::unsupported, "only a log has tombstones"};
    if (record.body.size() <= capabilities_.max_bytes) return std::nullopt;
    return Error{ErrorCode::too_large,
                 fmt::format("the body is {}, and the limit is {}", format_bytes(record.body.size()),
                             format_bytes(capabilities_.max_bytes))};
}

void Courier::confirmed(std::span<const driver::Receipt> receipts) noexcept {
    const std::scoped_lock lock{mutex_};
    for (const auto& [ticket, error] : receipts) {
        receipts_.emplace_back(ticket, error != nullptr ? std::optional{*error} : std::nullopt);
    }
    alarm_.ring();
}

std::optional<Error> Courier::collect(std::vector<Parcel>& finished) {
    {
        const std::scoped_lock lock{mutex_};
        for (const auto& [ticket, error] : receipts_) {
            auto& parcel = sent_[ticket - first_ticket_];
            parcel.answered = true;
            if (error) parcel.error = error->with_context("cannot publish to " + to_.label());
        }
        receipts_.clear();
    }
    std::optional<Error> trouble;
    for (; !sent_.empty() && sent_.front().answered; sent_.pop_front(), ++first_ticket_) {
        auto& parcel = sent_.front();
        const auto key = parcel.original.key();
        // One that got past a failed message of its key goes again, so that the key ends up in order.
        if (parcel.error ? blames_the_message(*parcel.error) : !failed_keys_.contains(key)) {
            wary_ = false;
            finished.push_back(std::move(parcel));
            continue;
        }
        if (failed_.empty()) trouble = parcel.error;
        if (!key.empty()) failed_keys_.emplace(key);
        failed_.push_back({std::move(parcel.original), std::move(parcel.copy), parcel.lost});
    }
    if (sent_.empty() && !failed_.empty()) go_back();
    return trouble;
}

void Courier::go_back() {
    std::erase_if(failed_, [](const Parcel& parcel) { return parcel.lost; });
    for (; !failed_.empty(); failed_.pop_back()) unsent_.push_front(std::move(failed_.back()));
    failed_keys_.clear();
    wary_ = true;
    resume_ = deadline_in(wait_after_failure);
}

void Courier::lose(driver::Token first, driver::Token last) {
    const auto is_lost = [&](const Parcel& parcel) {
        const auto token = parcel.copy.items.front().token;
        return first <= token && token <= last;
    };
    std::erase_if(unsent_, is_lost);
    for (auto* parcels : {&sent_, &failed_}) {
        for (auto& parcel : *parcels) parcel.lost = parcel.lost || is_lost(parcel);
    }
}

}  // namespace millrace::detail
