#pragma once

#include <millrace/driver.hpp>

#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <random>

#include "core/arena.hpp"
#include "drivers/kafka/client.hpp"
#include "drivers/kafka/record.hpp"
#include "drivers/kafka/threads.hpp"

namespace millrace::kafka {

/// What one producer's messages have in common. Only the sender's thread uses it.
struct Origin {
    std::string topic;
    Deadline cutoff = never;  ///< Set when the producer closes.
    bool topic_vanished = false;
    std::vector<driver::Receipt> receipts{};      ///< Not yet told.
    std::deque<Error> errors{};                   ///< Those that `receipts` point to.
    std::uint64_t runs = std::random_device{}();  ///< Numbers its runs, from anywhere so that producers spread out.
    std::atomic<std::size_t> partitions = 0;      ///< Zero if unknown. The partitioner sets it, on any thread.
};

/// Messages of one producer, copied together. librdkafka reads their bodies from here.
struct Parcel {
    struct Letter {
        driver::Record record;
        std::uint64_t ticket;
        Deadline deadline;
        Parcel* parcel;
        RecordWriter::Spares* spares = nullptr;
        bool answered = false;
    };

    Parcel(std::shared_ptr<Origin> from, std::size_t size) : origin(std::move(from)), arena(size), room(size) {}

    void answer(Letter& letter, const Error* error);

    /// When the next unanswered letter is due to fail, or earlier.
    Deadline expiry() const { return unanswered == 0 ? never : std::min(earliest, origin->cutoff); }

    /// Fails the letters that are due by `now`.
    void expire(Instant now, const Error& error);

    std::shared_ptr<Origin> origin;
    Arena arena;
    std::size_t room;
    std::vector<Letter> letters;
    Deadline earliest = never, latest{};
    std::size_t bytes = 0;  ///< About what its letters take in a record batch.
    std::uint64_t run = 0;  ///< The parcels that are posted together make a run, which fits in one batch.
    Instant posted{};
    std::atomic<std::int32_t> partition = -1;  ///< For letters with no key. The partitioner sets it, on any thread.
    std::size_t unanswered = 0;
    std::size_t unreported = 0;  ///< Still in librdkafka's hands, answered or not.
};

/// One idempotent producer instance, and the parcels that it holds. One thread at a time.
class Pipe {
public:
    /// `bell` rings when there are reports to `serve`.
    Pipe(const Settings& settings, std::size_t batch_bytes, Bell& bell);

    /// Takes as many of one origin's parcels as can be sent now. Returns when to offer the rest at the latest.
    Instant post(std::list<Parcel>& parcels, Instant now);

    /// Answers what has been reported, and fails what is past its deadline. Returns when to be called again at the
    /// latest.
    Instant serve(Instant now);

    /// It has answered everything, will send nothing more, and should be replaced.
    bool is_spent() const { return spent_; }

private:
    /// Until when the origin's next run should wait for an earlier one to be reported.
    Instant busy_until(const Origin& origin) const;
    void post_run(std::list<Parcel>& parcels, Instant now);
    void take_reports();
    void report(const rd_kafka_message_t& message);
    void fail(Parcel::Letter& letter, Code code, bool may_arrive);
    Error lateness() const;
    void shut(const Error& why);

    const std::size_t batch_bytes_;
    RecordWriter writer_;
    std::list<Parcel> parcels_;  // They outlive the instance.
    std::optional<Error> shutting_;
    bool stale_ = false, spent_ = false;
    Client client_;
    EventQueue reports_;
    std::map<std::string, TopicHandle> topics_;
};

}  // namespace millrace::kafka
