#pragma once

#include <millrace/driver.hpp>
#include <millrace/message.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/connection.hpp"
#include "core/alarm.hpp"

namespace millrace::detail {

/// Takes a sweep's copies to one destination, pipelined and in order. After a failure that may pass, it goes back and
/// sends them again. Only the sweep's thread uses it.
class Courier final : driver::Outbox {
public:
    struct Parcel {
        Message original;
        driver::Batch copy;
        bool lost = false;             ///< The original has gone back to its broker.
        std::optional<Error> error{};  ///< In a finished parcel: why the destination can never take it.
        bool answered = false;
    };

    /// `replacing` is for `Outgoing::replaces`.
    Courier(Connection& connection, const Destination& to, driver::Capabilities capabilities, Alarm& alarm,
            bool replacing);
    Courier(const Courier&) = delete;
    Courier& operator=(const Courier&) = delete;
    ~Courier();

    void add(Message original, driver::Batch copy);

    /// Sends what may go now.
    void send(Instant now);

    /// Appends the parcels that are finished, in order. Gives the failure, if one has begun to hold the others up.
    std::optional<Error> collect(std::vector<Parcel>& finished);

    void lose(driver::Token first, driver::Token last);

    /// How many await a receipt.
    std::size_t open() const { return sent_.size(); }
    std::size_t size() const { return sent_.size() + failed_.size() + unsent_.size(); }

private:
    void confirmed(std::span<const driver::Receipt> receipts) noexcept override;
    std::optional<Error> refusal(const driver::Record& record) const;
    driver::Outgoing outgoing(const Parcel& parcel, Timestamp now) const;
    void go_back();

    Connection& connection_;
    const Destination& to_;
    const driver::Capabilities capabilities_;
    Alarm& alarm_;
    const bool replacing_;

    std::deque<Parcel> unsent_, sent_, failed_;
    std::set<std::string, std::less<>> failed_keys_;
    std::uint64_t first_ticket_ = 1;  // That of the first in `sent_`.
    Deadline deadline_{};             // Shared by all in `sent_`, so that none outlasts one that was sent before it.
    Instant resume_{};
    bool wary_ = false;  // It sends one at a time until one gets through.

    std::mutex mutex_;  // Guards the receipts.
    std::vector<std::pair<std::uint64_t, std::optional<Error>>> receipts_;

    std::unique_ptr<driver::Producer> producer_;
};

}  // namespace millrace::detail
