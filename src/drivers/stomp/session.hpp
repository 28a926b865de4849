#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "drivers/stomp/frame.hpp"
#include "drivers/stomp/settings.hpp"
#include "net/protocol.hpp"

namespace millrace::stomp {

/// An ERROR frame, in the broker's own words.
Error error_of(const Frame& frame);

/// One connection's login, heart-beats and leave-taking. Each consumer, producer and blocking call is a session, so
/// that none is held back or cut off with another, and an ERROR that names no frame still has one owner.
class Session : public net::Protocol {
public:
    void opened(Instant now) final;
    std::size_t receive(std::string_view input, Instant now) final;
    net::Plan step(Instant now) final;
    void closed() final;
    std::string& output() final { return output_; }

protected:
    /// Only a durable subscription's session names itself.
    Session(const Settings& settings, const Destination* subscription);
    ~Session() = default;

    const Settings& settings() const { return settings_; }
    bool is_open() const { return state_ == State::open; }

    /// Asks the broker to finish what it was sent, and hand back what it had delivered.
    void quit();
    bool is_quitting() const { return state_ == State::quitting; }
    bool has_quit() const { return state_ == State::gone; }

    /// What the broker calls this connection, once it is open.
    const std::string& name() const { return name_; }

    /// How much input came with the frame that is being heard.
    std::size_t input_size() const { return input_size_; }

private:
    enum class State : std::uint8_t { closed, logging_in, open, quitting, gone };

    /// A frame, while it is open. This and `act` may throw Error to drop the connection.
    virtual void hear(const Frame& frame) = 0;
    virtual net::Plan act(Instant now) = 0;
    virtual void disconnected() = 0;

    void accept_login(const Frame& frame);
    Instant beat(Instant now);

    const Settings& settings_;
    const std::string client_id_;
    std::string name_;
    State state_ = State::closed;
    Parser parser_;
    std::string output_;
    std::size_t input_size_ = 0;
    bool heard_message_ = false;              ///< Since the last step.
    Duration speak_every_{}, hear_within_{};  ///< Zero for never.
    Instant last_spoke_{}, last_heard_{};
};

}  // namespace millrace::stomp
