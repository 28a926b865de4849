#pragma once

#include <sys/types.h>

#include <cstdio>

#include "support/bare.hpp"

namespace amqp_test {

using namespace bare;

/// A child process, whose output is read a line at a time. The test fails unless it exits with 0.
class Process {
public:
    explicit Process(Words command);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    std::string line();

private:
    pid_t pid_ = 0;
    std::FILE* output_ = nullptr;
};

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

Url broker_url(const std::map<std::string, std::string>& parameters = {});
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
