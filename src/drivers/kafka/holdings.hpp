#pragma once

#include <millrace/driver.hpp>

#include <deque>
#include <map>
#include <optional>

#include "drivers/kafka/watermark.hpp"

namespace millrace::kafka {

/// The records that one consumer has fetched and not finished. Kafka cannot take a single record back, so they
/// stay here, and a released one is delivered again from here. No I/O, and one thread.
class Holdings {
public:
    struct Run {
        driver::Batch batch;
        std::size_t open = 0;
    };

    struct Partition {
        std::uint32_t epoch;  ///< New each time that it is assigned, so that older tokens mean nothing.
        Watermark mark;
        std::map<std::uint64_t, Run> runs{};  ///< By last offset.
        std::size_t out = 0, bytes_out = 0;   ///< Delivered, and not settled.
    };

    explicit Holdings(driver::Inbox& inbox) : inbox_(inbox) {}

    /// Starts a partition afresh. Whatever was held of it is lost.
    Partition& assign(std::int32_t partition, const Place& place);
    void revoke(std::int32_t partition);
    void revoke_all();

    /// Null unless it is assigned. Valid until it is revoked or assigned again.
    Partition* find(std::int32_t partition);

    /// Ascending records of one partition, which its watermark has admitted.
    void add(driver::Batch batch);

    void settle(std::span<const driver::Settlement> settlements);

    /// Gives the Inbox as much as the window allows, starting with what was released.
    void deliver(driver::Window window);

    bool has_room(driver::Window window) const;
    bool has_unsettled() const { return out_ > 0; }
    bool has_waiting() const { return !waiting_.empty() || !released_.empty(); }

    /// Whether so little is waiting that more should be fetched.
    bool is_low() const;

    Places places() const;

private:
    /// Settles the leading ones that belong to one run, and says how many that was.
    std::size_t settle_run(std::span<const driver::Settlement> settlements);

    /// Delivers the front of `batch`, and removes it from there. True if nothing is left.
    bool deliver_from(driver::Batch& batch, driver::Window window);

    driver::Inbox& inbox_;
    std::map<std::int32_t, Partition> partitions_;
    std::deque<driver::Batch> waiting_;  // Never delivered, in the order of their arrival.
    std::map<driver::Token, driver::Batch> released_;
    std::size_t out_ = 0, bytes_out_ = 0;
    std::uint32_t epochs_ = 0;
};

}  // namespace millrace::kafka
