#pragma once

#include <millrace/driver.hpp>

#include <array>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/aws/client.hpp"

namespace millrace::aws {

/// SQS hides a message for 12 hours at most, counted from its receipt, and refuses a renewal that would pass that.
inline constexpr Duration longest_hold = std::chrono::hours{12} - std::chrono::minutes{2};

/// The messages that one consumer has received: it keeps them hidden until it deletes or releases
/// them. Used under the client's lock.
class Leases {
public:
    Leases(Client& client, driver::Inbox& inbox) : client_(&client), inbox_(&inbox) {}

    /// Names the queue, and the time for which a receive or a renewal hides a message.
    void attach(std::string queue_url, std::chrono::seconds term);

    driver::Token next_token() const { return {.sequence = next_sequence_}; }

    /// Takes the next token.
    void add(std::string handle, Instant now);

    void settle(driver::Settlement settlement);
    void release_all();

    /// The queue is gone, and so is all that we held.
    void lose_all();

    /// Drops every call, for the end of the task.
    void abandon() { calls_.clear(); }

    struct Pace {
        bool hurry = false;          ///< Someone waits, so batches go out however small.
        bool hold_releases = false;  ///< A receive of ours is open, and would take them straight back.
    };

    /// For the I/O thread. Returns the latest time for the next step.
    Instant step(Instant now, Pace pace);

    /// A failure that trying again will not mend, once.
    std::optional<Error> take_refusal() { return std::exchange(refusal_, {}); }

    /// How many have not been settled.
    std::size_t unsettled() const { return held_.size() - kept_; }

    /// How many settlements SQS has yet to confirm.
    std::size_t unconfirmed() const { return unconfirmed_; }

    /// A mark for `confirmed_up_to`, which says whether SQS has answered for every settlement made before it.
    std::uint64_t mark() const { return settlements_; }
    bool confirmed_up_to(std::uint64_t mark) const;

    /// Whether a message that was acked has yet to come back because SQS refused its deletion.
    bool spoiled(Instant now) const { return now < spoiled_until_; }

private:
    enum Verb : std::uint8_t { renew, remove, release };

    struct Lease {
        std::string handle{};
        Instant received{}, expires{};
        bool renewing = false, kept = false;
    };

    struct Change {
        std::string handle{};
        std::uint64_t number = 0;  ///< A renewal's token, or a settlement's place in order.
        Instant expires{};
    };

    struct Batch {
        Verb verb = renew;
        std::vector<Change> changes;
        Instant started;
        std::chrono::seconds term{};  ///< Of a renewal.
        std::optional<Call> call;
    };

    std::chrono::seconds renewal_term() const;
    void review(Instant now);
    void drop_needless(Verb verb, Instant now);
    void lose(std::uint64_t sequence);
    Instant dispatch(Verb verb, Instant now, Pace pace);
    void conclude(Batch& batch, const Reply& reply, Instant now);
    void renewed(const Change& change, const std::optional<Error>& error, const Batch& batch);
    std::size_t under_way(Verb verb) const;

    Client* client_;
    driver::Inbox* inbox_;
    std::string queue_url_;
    std::chrono::seconds term_{};

    std::map<std::uint64_t, Lease> held_;
    std::uint64_t next_sequence_ = 1, settlements_ = 0;
    std::size_t kept_ = 0, unconfirmed_ = 0;
    std::array<std::deque<Change>, 3> waiting_;  // For each verb.
    std::array<bool, 3> has_worked_{};
    std::list<Batch> calls_;
    Instant review_at_ = never, resume_at_, last_call_, spoiled_until_;
    net::Backoff backoff_;
    std::optional<Error> refusal_;
};

}  // namespace millrace::aws
