#pragma once

#include "support/bare.hpp"
#include "support/process.hpp"

namespace amqp_test {

using namespace bare;
using support::Process;

/// The first line that a command of plain_client.py prints.
std::string plain(const Words& command);
Process start_plain(const Words& command);

/// The first line that scripts/brokers prints.
std::string brokers(const Words& command);

/// Has the broker evaluate some Erlang now, and some more at the end of the scope.
class BrokerChange {
public:
    BrokerChange(const std::string& change, std::string undo);
    ~BrokerChange();
    BrokerChange(const BrokerChange&) = delete;
    BrokerChange& operator=(const BrokerChange&) = delete;

private:
    std::string undo_;
};

/// Sets consumer_timeout, for channels that are opened while it lasts.
BrokerChange ack_timeout(std::chrono::milliseconds timeout);
BrokerChange memory_alarm();

Url broker_url(const std::map<std::string, std::string>& parameters = {});
/// The same as text, for the API above the driver.
std::string url_text(const std::string& query = "");
Url at_port(Url url, std::uint16_t port);
std::uint16_t broker_port();
std::uint16_t closed_port();

/// Each has a name that no test has used.
Address new_queue(const std::string& suffix = "");
Address new_topic(Words bindings = {});
Address group_of(const Address& topic, std::string group, Words bindings = {});

std::unique_ptr<Driver> open(const Url& url = broker_url());
std::uint64_t ready(Driver& driver, const Address& address);
}  // namespace amqp_test
