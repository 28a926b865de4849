#pragma once

#include "drivers/kafka/admin.hpp"
#include "drivers/kafka/commits.hpp"
#include "drivers/kafka/intake.hpp"
#include "drivers/kafka/mailbox.hpp"

namespace millrace::kafka {

/// What lasts from one of a consumer's sessions to the next. All but the mailbox is its thread's own.
struct Reader {
    Reader(const Settings& with, Admin& asking, driver::Address from, driver::Declare may_declare, driver::Inbox& inbox)
        : settings(with),
          admin(asking),
          address(std::move(from)),
          declare(may_declare),
          mailbox(inbox),
          holdings(mailbox) {}

    Patience patience() const { return {deadline_in(std::chrono::seconds{5}), mailbox.closing.get_token()}; }

    void remember_places() {
        for (auto& [partition, place] : holdings.places()) remembered[partition] = std::move(place);
    }

    const Settings& settings;
    Admin& admin;
    const driver::Address address;
    const driver::Declare declare;
    Mailbox mailbox;
    Holdings holdings;
    Orders orders;
    std::uint64_t probe_answered = 0;
    bool has_started = false;  ///< It has had its first places, so from now on nothing may be skipped.
    Places remembered;         ///< Where earlier sessions got to. They stand in for commits outside a group.
};

/// One consumer instance, from joining its group to leaving it. Two kinds of reader join no group and commit
/// nothing: an ephemeral group reads every partition from its end, and one that is only looking from where the group
/// has got to.
class Session {
public:
    Session(Reader& reader, Partitions partitions);

    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    /// Until the consumer is closed. Throws Error if this session cannot go on: `not_found` if its topic has gone.
    void run();

    /// Blocks. True if all that was finished is committed.
    bool commit_last();

    /// Blocks, though not for long: leaving only saves the group a wait.
    void leave();

private:
    /// A step of a rebalance, which librdkafka waits for us to take.
    struct Change {
        bool assign = false;
        Partitions partitions;
    };

    struct Probe {
        std::uint64_t ticket = 0;
        Offsets ends;
        Instant limit;
    };

    Conf conf() const;
    void on_rebalance(Code code, const rd_kafka_topic_partition_list_t* list);
    void read_orders();
    void subscribe();
    Partitions assignment() const;
    void poll();
    Instant step(Instant now);
    bool is_linked();
    void report(const Error* down);
    void rebalance();

    /// The group's commits, or what stands in for them. Leaves out the partitions that have none.
    Places recorded(const Partitions& partitions);

    /// The end of every partition of the main topic, if the group is new and is to start there. Otherwise empty.
    Places first_places();

    /// Where to read each partition: at its `known` place if the log has that, or else at the oldest record.
    Places locate(const Partitions& partitions, const Places& known);

    void acknowledge(const Change& change, const Places& places);
    void survey(Instant now);
    Instant answer_probe(Instant now);

    Reader& reader_;
    const Topics topics_;
    const bool in_group_;
    const bool has_commits_;       // Its own, or those of the group that it peeks at.
    const Duration longest_rest_;  // Between two polls, with nothing to do.

    std::optional<Change> change_;
    std::optional<Probe> probe_;
    bool placed_ = false;  // No rebalance is under way.
    bool aside_ = false;   // Out of the group until the window opens again.
    bool reads_retries_;
    bool up_ = false, leaving_ = false, left_ = false;
    Instant last_wanted_ = never;  // When the window was last seen open.
    Instant next_survey_ = never;

    Client client_;
    EventQueue events_;
    Intake intake_;
    Commits commits_;
};

}  // namespace millrace::kafka
