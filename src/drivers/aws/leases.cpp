#include "drivers/aws/leases.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;

/// For each verb.
constexpr std::size_t most_calls = 32;

/// While a call is under way, a batch that is not full waits this long for more.
constexpr auto settle_linger = 10ms;

/// Each of this many kept messages adds a second to a renewal, so that a whole queue takes under 100 calls a second.
constexpr std::size_t kept_per_second = 400;

}  // namespace

void Leases::attach(std::string queue_url, std::chrono::seconds term) {
    queue_url_ = std::move(queue_url);
    term_ = term;
}

void Leases::add(std::string handle, Instant now) {
    held_.emplace_hint(held_.end(), next_sequence_++, Lease{std::move(handle), now, now + term_});
    review_at_ = std::min(review_at_, now + Duration{term_} / 2);
}

void Leases::settle(driver::Settlement settlement) {
    const auto found = held_.find(settlement.token.sequence);
    if (found == held_.end() || settlement.token.epoch != 0) return;
    auto& lease = found->second;
    kept_ -= lease.kept ? 1 : 0;
    lease.kept = settlement.verb == driver::Settlement::Verb::keep;
    if (lease.kept) {
        ++kept_;
        return;
    }
    const auto verb = settlement.verb == driver::Settlement::Verb::ack ? remove : release;
    waiting_[verb].push_back({std::move(lease.handle), settlements_++, lease.expires});
    ++unconfirmed_;
    held_.erase(found);
}

void Leases::release_all() {
    while (!held_.empty()) settle({{.sequence = held_.begin()->first}, driver::Settlement::Verb::release});
}

void Leases::lose_all() {
    while (!held_.empty()) lose(held_.begin()->first);
    calls_.clear();
    waiting_ = {};
    unconfirmed_ = 0;
}

void Leases::lose(std::uint64_t sequence) {
    if (held_.extract(sequence).mapped().kept) {
        --kept_;
    } else {
        inbox_->lost({.sequence = sequence}, {.sequence = sequence});
    }
}

bool Leases::confirmed_up_to(std::uint64_t mark) const {
    const auto none_earlier = [mark](const auto& changes) {
        return std::ranges::none_of(changes, [mark](const Change& change) { return change.number < mark; });
    };
    return none_earlier(waiting_[remove]) && none_earlier(waiting_[release]) &&
           std::ranges::all_of(calls_,
                               [&](const Batch& batch) { return batch.verb == renew || none_earlier(batch.changes); });
}

Instant Leases::step(Instant now, Pace pace) {
    calls_.remove_if([&](Batch& batch) {
        const auto reply = batch.call->take(now);
        if (reply) conclude(batch, *reply, now);
        return reply.has_value();
    });
    if (now >= review_at_) review(now);
    drop_needless(renew, now);
    drop_needless(release, now);
    if (now < resume_at_) return std::min(resume_at_, review_at_);
    return std::min(
        {dispatch(renew, now, pace), dispatch(remove, now, pace), dispatch(release, now, pace), review_at_});
}

// Only from the front, since a whole queue may be waiting.
void Leases::drop_needless(Verb verb, Instant now) {
    auto& waiting = waiting_[verb];
    while (verb == renew && !waiting.empty() && !held_.contains(waiting.front().number)) waiting.pop_front();
    // A message whose lease has run out is back already, and may be another worker's.
    for (; verb == release && !waiting.empty() && waiting.front().expires <= now; --unconfirmed_) waiting.pop_front();
}

std::chrono::seconds Leases::renewal_term() const {
    return std::max(term_, std::chrono::seconds{static_cast<std::int64_t>(kept_ / kept_per_second)});
}

void Leases::review(Instant now) {
    review_at_ = never;
    const Duration term = renewal_term();
    for (auto at = held_.begin(); at != held_.end();) {
        auto& [sequence, lease] = *at++;
        if (lease.expires <= now) {
            lose(sequence);
            continue;
        }
        // Those that are nearly due go too, and fill the batch.
        if (!lease.renewing && lease.expires - now <= term * 2 / 3) {
            lease.renewing = true;
            auto& waiting = waiting_[renew];
            // One that is still on its first, short term cannot wait behind thousands.
            if (now - lease.received < longest_hold)
                waiting.insert(lease.expires - now < term / 3 ? waiting.begin() : waiting.end(),
                               {lease.handle, sequence});
        }
        review_at_ = std::min(review_at_, lease.renewing ? lease.expires : lease.expires - term / 2);
    }
}

std::size_t Leases::under_way(Verb verb) const { return std::ranges::count(calls_, verb, &Batch::verb); }

Instant Leases::dispatch(Verb verb, Instant now, Pace pace) {
    auto& waiting = waiting_[verb];
    // A renewal that landed after the release would hide the message again.
    if (verb == release && (pace.hold_releases || under_way(renew) > 0)) return never;
    for (auto open = under_way(verb); !waiting.empty() && open < most_calls; ++open) {
        const bool worth_waiting = waiting.size() < batch_size && open > 0 && !pace.hurry;
        if (worth_waiting && now < last_call_ + settle_linger) return last_call_ + settle_linger;

        auto& batch = calls_.emplace_back();
        batch.verb = verb;
        batch.started = last_call_ = now;
        batch.term = verb == renew ? renewal_term() : 0s;
        const auto ending = verb == remove ? "}" : fmt::format(R"(,"VisibilityTimeout":{}}})", batch.term.count());
        std::string entries = R"("Entries":[)";
        for (std::size_t i = 0; i < batch_size && !waiting.empty(); ++i) {
            entries += fmt::format(R"({}{{"Id":"{}","ReceiptHandle":)", i == 0 ? "" : ",", i);
            append_string(entries, batch.changes.emplace_back(std::move(waiting.front())).handle);
            entries += ending;
            waiting.pop_front();
            drop_needless(verb, now);
        }
        const auto* action = verb == remove ? "DeleteMessageBatch" : "ChangeMessageVisibilityBatch";
        batch.call.emplace(*client_, queue_request(action, queue_url_, entries + ']'), now);
    }
    return never;
}

void Leases::conclude(Batch& batch, const Reply& reply, Instant now) {
    const auto verb = batch.verb;
    // A right that we once had may come back. Without one that we never had, every message would be handled for ever.
    const bool denied = reply.failed_with(ErrorCode::denied);
    if (denied && !has_worked_[verb] && verb != release) refusal_ = reply.error;
    if (!reply.error) has_worked_[verb] = true;

    const auto results = read_batch(reply, Service::sqs, batch.changes.size());
    bool any_again = false;
    for (auto i = results.size(); i-- > 0;) {
        auto& change = batch.changes[i];
        const auto& error = results[i];
        if (error && (error->retryable() || (denied && has_worked_[verb]))) {
            waiting_[verb].push_front(std::move(change));
            any_again = true;
        } else if (verb == renew) {
            renewed(change, error, batch);
        } else {
            --unconfirmed_;
            if (error && verb == remove && !reply.failed_with(ErrorCode::not_found)) spoiled_until_ = now + term_;
        }
    }
    if (!any_again) backoff_.reset();
    // Short enough for a few more tries before a lease runs out.
    if (any_again && now >= resume_at_) resume_at_ = now + std::min(backoff_.next(), Duration{term_} / 8);
}

void Leases::renewed(const Change& change, const std::optional<Error>& error, const Batch& batch) {
    const auto found = held_.find(change.number);
    if (found == held_.end()) return;
    if (error) {
        lose(change.number);
        return;
    }
    found->second.renewing = false;
    found->second.expires = batch.started + batch.term;
    review_at_ = std::min(review_at_, batch.started + Duration{batch.term} / 2);
}

}  // namespace millrace::aws
