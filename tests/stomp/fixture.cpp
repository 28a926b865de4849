#include "fixture.hpp"

#include <cstdio>
#include <cstdlib>

namespace conformance {

std::string url_of(const std::string& way) {
    auto* pipe = popen(("\"$BROKER_SCRIPT\" url activemq " + way).c_str(), "r");
    std::array<char, 1000> line{};
    const auto size = std::fread(line.data(), 1, line.size(), pipe);
    if (pclose(pipe) != 0 || size == 0) throw std::runtime_error{"run this through scripts/with-broker"};
    return {line.data(), size - 1};
}

std::uint16_t port_of(const std::string& url) { return millrace::Url::parse(url).hosts.at(0).port.value(); }

std::string url_of(const support::Relay& relay) { return "stomp://127.0.0.1:" + std::to_string(relay.port()); }

millrace::Error failure_of(const std::function<void()>& call) {
    try {
        call();
    } catch (const millrace::Error& error) {
        return error;
    }
    throw std::logic_error{"it did not fail"};
}

support::Process plain(Texts command) {
    command.insert(command.begin(), {MILLRACE_PYTHON, MILLRACE_PLAIN_CLIENT, url_of("")});
    return support::Process{std::move(command)};
}

}  // namespace conformance
