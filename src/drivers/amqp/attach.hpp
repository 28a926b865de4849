#pragma once

#include <millrace/driver.hpp>

#include <string>

#include "drivers/amqp/errand.hpp"

namespace millrace::amqp {

/// Finds the exchange, queue and bindings of an address, and makes what is missing if it may.
class Attach : public Errand {
public:
    enum class Role : std::uint8_t {
        producer,  ///< Leaves the bindings of an existing queue alone.
        consumer,  ///< Alone makes an ephemeral group's queue.
        survey,    ///< Also finds out the capabilities.
    };

    /// The address outlives it, and has passed `Settings::fault_in`.
    Attach(Session& session, const driver::Address& address, driver::Declare declare, Role role);

    /// For a consumer or a survey that is done. Only a survey finds out the priorities and the longest delay.
    const driver::Capabilities& capabilities() const { return capabilities_; }

    /// For a consumer or a survey that is done.
    bool maybe_quorum() const { return maybe_quorum_; }

private:
    void find_exchange();
    void create_exchange();
    void learn_exchange_type(std::size_t guess);
    void check_exchange_type();
    void find_queue();
    void create_queue();
    Arguments classic_arguments() const;
    int wanted_priorities() const;
    void bind();
    std::vector<Request> bindings(bool unjoined) const;
    void attached();
    void learn_queue_type();
    void learn_limit();
    void learn_priorities();
    void find_ladder(int found);
    bool lost_race(const Reply& reply);
    bool may_create(std::string_view what, const std::string& name, bool allowed);

    const driver::Address& address_;
    const bool declares_;
    const Role role_;
    const std::string queue_;
    std::string_view exchange_type_;  ///< Empty until known, and if we may not ask.
    bool created_ = false;            ///< The exchange, so that nothing joins it to the queue yet.
    bool raced_ = false, maybe_quorum_ = false;
    driver::Capabilities capabilities_;
};

}  // namespace millrace::amqp
