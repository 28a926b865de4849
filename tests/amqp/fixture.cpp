#include "amqp/fixture.hpp"

#include <random>

#include "drivers/amqp/driver.hpp"
#include "support/relay.hpp"

namespace amqp_test {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr)
        throw std::runtime_error{std::string{name} + " is not set; run this with scripts/with-broker"};
    return value;
}

Words join(Words front, const Words& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

void evaluate(const std::string& erlang) { brokers({"ctl", variable("BROKER_NAME"), "eval", erlang}); }

std::string new_name() { return "amqp-test-" + std::to_string(std::random_device{}()); }

}  // namespace

Process start_plain(const Words& command) {
    return Process{join({MILLRACE_PYTHON, MILLRACE_PLAIN_CLIENT, variable("BROKER_URL")}, command)};
}

std::string plain(const Words& command) { return start_plain(command).line(); }

std::string brokers(const Words& command) { return Process{join({variable("BROKER_SCRIPT")}, command)}.line(); }

BrokerChange::BrokerChange(const std::string& change, std::string undo) : undo_(std::move(undo)) { evaluate(change); }

BrokerChange::~BrokerChange() { evaluate(undo_); }

BrokerChange ack_timeout(std::chrono::milliseconds timeout) {
    const auto set = [](std::chrono::milliseconds limit, std::chrono::milliseconds tick) {
        return "application:set_env([{rabbit, [{consumer_timeout, " + std::to_string(limit.count()) +
               "}, {channel_tick_interval, " + std::to_string(tick.count()) + "}]}]).";
    };
    return {set(timeout, 100ms), set(30min, 1min)};
}

BrokerChange memory_alarm() {
    return {"rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []}).",
            "rabbit_alarm:clear_alarm({resource_limit, memory, node()})."};
}

Url broker_url(const std::map<std::string, std::string>& parameters) {
    auto url = Url::parse(variable("BROKER_URL"));
    url.parameters.insert(parameters.begin(), parameters.end());
    return url;
}

std::string url_text(const std::string& query) { return variable("BROKER_URL") + (query.empty() ? "" : '?' + query); }

Url at_port(Url url, std::uint16_t port) {
    url.hosts.at(0).port = port;
    return url;
}

std::uint16_t broker_port() { return broker_url().hosts.at(0).port.value(); }

std::uint16_t closed_port() { return support::Relay{broker_port()}.port(); }

Address new_queue(const std::string& suffix) { return {.name = new_name() + suffix}; }

Address new_topic(Words bindings) {
    return {.kind = Address::Kind::topic, .name = new_name(), .bindings = std::move(bindings)};
}

Address group_of(const Address& topic, std::string group, Words bindings) {
    return {
        .kind = Address::Kind::group, .name = topic.name, .group = std::move(group), .bindings = std::move(bindings)};
}

std::unique_ptr<Driver> open(const Url& url) { return amqp::make_driver(url); }

std::uint64_t ready(Driver& driver, const Address& address) {
    return driver.depth(address, deadline_in(patience)).ready.value();
}

}  // namespace amqp_test
