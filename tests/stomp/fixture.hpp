#pragma once

#include "conformance/fixture.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "support/relay.hpp"

namespace conformance {

/// What `brokers url activemq WAY` prints.
std::string url_of(const std::string& way);

/// Starts a command of plain_client.py.
support::Process plain(Texts command);

std::uint16_t port_of(const std::string& url);
std::string url_of(const support::Relay& relay);

/// The error of a call that must fail.
millrace::Error failure_of(const std::function<void()>& call);

}  // namespace conformance
