#include "drivers/stomp/holdings.hpp"

#include <algorithm>
#include <utility>

namespace millrace::stomp {

using State = Holding::State;

void Holdings::add(const Frame& message, std::size_t bytes_expected) {
    if (!open_) {
        open_ = std::make_shared<Parcel>(bytes_expected);
        // A frame's own headers take about this much.
        const auto expected = bytes_expected / (message.body.size() + 200) + 1;
        open_->items.reserve(expected);
        open_->names.reserve(expected);
    }
    open_->items.push_back(reader_.read(message, open_->arena, open_->names.emplace_back()));
}

void Holdings::hand_over(std::size_t window, std::uint32_t subscription, driver::Inbox& inbox) {
    if (open_) waiting_.push_back({std::exchange(open_, nullptr)});
    if (gone_ > all_.size() / 2) {
        std::erase_if(all_, [](const Holding& holding) { return holding.state == State::gone; });
        gone_ = 0;
    }
    while (unsettled_ < window && !waiting_.empty()) {
        auto& [parcel, from] = waiting_.front();
        const auto items =
            std::span{parcel->items}.subspan(from, std::min(window - unsettled_, parcel->items.size() - from));
        for (auto& item : items) {
            item.token = token(++last_sequence_);
            all_.push_back({last_sequence_, parcel, static_cast<std::uint32_t>(from++), subscription});
        }
        unsettled_ += items.size();
        inbox.deliver({items, parcel});
        if (from == parcel->items.size()) waiting_.pop_front();
    }
}

void Holdings::drop_waiting() {
    open_.reset();
    waiting_.clear();
}

Holding* Holdings::find(driver::Token token) {
    const auto found = std::ranges::lower_bound(all_, token.sequence, {}, &Holding::sequence);
    if (token.epoch != epoch_ || found == all_.end() || found->sequence != token.sequence) return nullptr;
    return found->state == State::gone ? nullptr : &*found;
}

Holding* Holdings::settle(driver::Settlement settlement) {
    auto* holding = find(settlement.token);
    if (holding == nullptr || holding->state != State::unsettled) return nullptr;
    --unsettled_;
    switch (settlement.verb) {
        case driver::Settlement::Verb::ack: holding->state = State::acked; break;
        case driver::Settlement::Verb::release: holding->state = State::released; break;
        case driver::Settlement::Verb::keep:
            holding->state = State::kept;
            ++kept_;
            strip(*holding);
            break;
    }
    return holding;
}

void Holdings::strip(Holding& holding) {
    const auto names = holding.names();
    auto parcel = std::make_shared<Parcel>(names.ack.size() + names.message_id.size());
    parcel->items.push_back({.timestamp = holding.parcel->items[holding.index].timestamp});
    parcel->names.push_back({.ack = parcel->arena.keep(names.ack), .message_id = parcel->arena.keep(names.message_id)});
    holding.parcel = std::move(parcel);
    holding.index = 0;
}

void Holdings::forget(Holding& holding) {
    if (holding.state == State::kept) --kept_;
    if (std::exchange(holding.state, State::gone) == State::unsettled) --unsettled_;
    holding.parcel.reset();
    ++gone_;
}

bool Holdings::is_the_same(const Holding& holding, const Frame& message) {
    Arena arena{0};
    Names names;
    const auto again = reader_.read(message, arena, names);
    const auto& held = holding.parcel->items[holding.index];
    return again.timestamp == held.timestamp && (holding.state == State::kept || again.record.body == held.record.body);
}

void Holdings::wait_again(Holding& holding) {
    // It needs a new token, and its old item may still be read.
    auto item = holding.parcel->items[holding.index];
    auto parcel = std::make_shared<Parcel>(Arena::size_of(item.record) + holding.names().ack.size());
    item.record = parcel->arena.keep(item.record);
    parcel->items.push_back(item);
    parcel->names.push_back({.ack = parcel->arena.keep(holding.names().ack), .opaque = holding.names().opaque});
    waiting_.push_front({std::move(parcel)});
    forget(holding);
}

}  // namespace millrace::stomp
