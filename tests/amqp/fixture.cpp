#include "amqp/fixture.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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

Process::Process(Words command) {
    std::vector<char*> arguments;
    for (auto& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error{"cannot make a pipe"};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int failure = posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure != 0) throw std::runtime_error{"cannot run " + command[0]};
    output_ = fdopen(ends[0], "r");
}

Process::~Process() {
    while (std::fgetc(output_) != EOF) continue;
    std::fclose(output_);
    int status = -1;
    waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0) << "a child process failed";
}

std::string Process::line() {
    std::string text;
    for (int letter = 0; (letter = std::fgetc(output_)) != EOF && letter != '\n';) text += static_cast<char>(letter);
    return text;
}

Process start_plain(const Words& command) {
    return Process{join({MILLRACE_PYTHON, MILLRACE_PLAIN_CLIENT, variable("BROKER_URL")}, command)};
}

std::string plain(const Words& command) { return start_plain(command).line(); }

std::string brokers(const Words& command) { return Process{join({variable("BROKER_SCRIPT")}, command)}.line(); }

BrokerChange::BrokerChange(const std::string& change, std::string undo) : undo_(std::move(undo)) { evaluate(change); }

BrokerChange::~BrokerChange() { evaluate(undo_); }

Url broker_url(const std::map<std::string, std::string>& parameters) {
    auto url = Url::parse(variable("BROKER_URL"));
    url.parameters.insert(parameters.begin(), parameters.end());
    return url;
}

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
