#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/amqp/methods.hpp"
#include "drivers/amqp/settings.hpp"
#include "net/protocol.hpp"

namespace millrace::amqp {

class Channel;

/// One of those who share a session: a consumer, a producer or a blocking call.
class Tenant {
public:
    struct Wish {
        Instant wake = never;
        bool connection = false;
        std::optional<Duration> pace{};  ///< The shortest wish wins, so zero forbids pacing.
    };

    /// Does whatever can be done now, whether or not the session is open.
    virtual Wish step(Instant now) = 0;

    /// The connection has gone, with every channel on it.
    virtual void disconnected() = 0;

    virtual void down(const net::Outage& outage) = 0;

    /// The last call. Close every channel.
    virtual void leave() = 0;

protected:
    ~Tenant() = default;
};

/// The connection level of AMQP: the login, heartbeats, and which channel gets which frame. One thread.
class Session final : public net::Protocol {
public:
    explicit Session(const Settings& settings) : settings_(settings) {}

    void admit(Tenant& tenant) { tenants_.push_back(&tenant); }
    void evict(Tenant& tenant);

    /// Takes leave of the broker, and calls `gone` once that is done or cannot be.
    void quit(std::function<void()> gone);

    const Settings& settings() const { return settings_; }
    bool is_open() const { return state_ == State::open; }

    /// The broker's reason, while it holds back publishers.
    const std::optional<std::string>& blocked() const { return blocked_; }

    int major_version() const { return major_version_; }
    std::size_t max_channels() const { return tuning_.channel_max; }
    std::size_t max_payload() const { return tuning_.frame_max - frame_overhead; }

    /// Whether the broker has yet to confirm that this channel is closed.
    bool holds(std::uint16_t channel) const { return channels_.contains(channel); }

    void opened(Instant now) override;
    std::size_t receive(std::string_view input, Instant now) override;
    net::Plan step(Instant now) override;
    void closed() override;
    void down(const net::Outage& outage) override;
    std::string& output() override { return output_; }

private:
    friend class Channel;
    enum class State : std::uint8_t { closed, greeting, logging_in, opening, open, quitting };

    /// Zero if every number is taken.
    std::uint16_t enrol(Channel& channel);
    void send(std::uint16_t channel, const Request& request);
    void on_connection_method(const Frame& frame);
    void on_channel_frame(const Frame& frame);
    void tune(const Tuning& offer);
    [[noreturn]] void refused(const Reply& reply) const;
    Instant beat(Instant now);

    const Settings& settings_;
    std::vector<Tenant*> tenants_;
    std::map<std::uint16_t, Channel*> channels_;  ///< Null from our close until its confirmation.
    std::uint16_t last_channel_ = 0;
    std::string output_;
    State state_ = State::closed;
    Tuning tuning_;
    int major_version_ = 0;
    std::optional<std::string> blocked_;
    Instant last_heard_{}, last_spoke_{};
    std::function<void()> gone_;
};

}  // namespace millrace::amqp
