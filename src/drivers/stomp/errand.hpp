#pragma once

// Short conversations with ActiveMQ. Each writes its frames when it is made, and hears all that comes until it is done.

#include <cstdint>
#include <optional>
#include <string>

#include "drivers/stomp/frame.hpp"
#include "drivers/stomp/settings.hpp"

namespace millrace::stomp {

/// Asks for a marker: a MESSAGE of subscription `id` that comes after the broker has processed every earlier frame, and
/// sent what it could deliver from `destination`. A RECEIPT would overtake those deliveries. Unsubscribe when it comes.
void put_marker_request(std::string& out, std::string_view id, const Destination& destination);

enum class Manner : std::uint8_t {
    plain,
    exclusive,   ///< A queue delivers only to the oldest such subscription.
    yielding,    ///< It gets only what no other consumer has room for.
    cumulative,  ///< An ack covers every message that came before it too.
};

/// Subscribes so that `prefetch` messages may be unacked. A refusal comes as an ERROR before any later marker.
void put_subscription(std::string& out, std::string_view id, const Destination& destination, std::size_t prefetch,
                      Manner manner = Manner::plain);

class Errand {
public:
    virtual ~Errand() = default;

    /// Throws Error if the errand has failed.
    virtual void hear(const Frame& frame) = 0;

    bool done() const { return done_; }

protected:
    bool done_ = false;
};

/// Makes a group's queue or durable subscription, by subscribing to it.
class Creation final : public Errand {
public:
    Creation(std::string& out, const Destination& destination);
    void hear(const Frame& frame) override;
};

/// Counts a queue by browsing it. That shows unacked messages too, and the broker may stop it at 400.
class Count final : public Errand {
public:
    Count(std::string& out, const Destination& queue);
    void hear(const Frame& frame) override;

    /// Empty if there may be more than were seen.
    std::optional<std::uint64_t> messages() const;

private:
    std::uint64_t seen_ = 0;
};

/// Finds out whether the scheduler is on. Without it, the broker ignores a delay and says nothing.
///
/// A scheduler sets a delayed message aside before anything looks at its destination. So, in a transaction that is
/// then aborted, it alone accepts one for a queue that cannot exist. This stores nothing and needs no rights.
class SchedulerCheck final : public Errand {
public:
    explicit SchedulerCheck(std::string& out);
    void hear(const Frame& frame) override;

    bool is_on() const { return took_delayed_ && !took_plain_; }

private:
    void offer(std::string_view receipt, std::string_view delay);

    std::string& out_;
    bool took_delayed_ = false, took_plain_ = false;
};

}  // namespace millrace::stomp
