#include "net/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration login_limit = 10s;
constexpr Duration proven_after = 1s;  // A connection that is dropped sooner does not reset the backoff.
constexpr std::size_t read_size = std::size_t{256} * 1024;
constexpr int paced_low_water = 128 * 1024;

Instant current_time() { return std::chrono::steady_clock::now(); }

std::string name_of(const Broker::Host& host) {
    const auto name = printable(host.name);
    return fmt::format("{}:{}", name.find(':') == std::string::npos ? name : '[' + name + ']', host.port);
}

}  // namespace

Broker::Broker(const Url& url, std::uint16_t default_port, bool secure) {
    for (const auto& host : url.hosts) hosts.push_back({host.name, host.port.value_or(default_port)});
    // An unset variable in place of the host must not send a password to localhost.
    if (hosts.empty() && (url.user || url.path.size() > 1)) {
        refuse_url(fmt::format("it names no host; write {}://HOST", url.scheme));
    }
    if (hosts.empty()) hosts.push_back({"localhost", default_port});

    const auto path = [&](std::string_view name) {
        const auto value = url.parameter(name);
        if (value && (!secure || value->empty())) {
            throw Error{ErrorCode::invalid_argument,
                        secure ? fmt::format("bad URL: {} is empty", name)
                               : fmt::format("bad URL: {} needs TLS, which {}: does not use", name, url.scheme)};
        }
        return std::string{value.value_or("")};
    };
    Tls files{.ca_file = path("ca_file"), .cert_file = path("cert_file"), .key_file = path("key_file")};
    if (files.cert_file.empty() && !files.key_file.empty()) {
        throw Error{ErrorCode::invalid_argument, "bad URL: key_file needs cert_file"};
    }
    if (secure) tls = std::move(files);
}

Link::Link(Loop& loop, Broker& broker, Protocol& protocol)
    : loop_(loop), broker_(broker), protocol_(protocol), timer_(loop, [this] { turn(Input::read); }) {}

void Link::wake(Hurry hurry) {
    if ((hurry == Hurry::no && paced_) || woken_ || woken_.exchange(true)) return;
    loop_.post([weak = std::weak_ptr{self_}] {
        const auto self = weak.lock();
        if (!self) return;
        (*self)->woken_ = false;
        (*self)->turn(Input::leave);
    });
}

void Link::turn(Input input) {
    const auto now = current_time();
    try {
        converse(input, now);
    } catch (const Error& error) {
        fail(error, now);
    }
}

void Link::converse(Input input, Instant now) {
    if (phase_ == Phase::securing && stream_->handshake()) {
        phase_ = Phase::logging_in;
        protocol_.output().clear();
        protocol_.opened(now);
    }
    // Reading comes before the step, so that a process that was suspended does not take the broker for silent.
    if (phase_ >= Phase::logging_in && input == Input::read) read(now);
    const auto plan = protocol_.step(now);
    if (phase_ >= Phase::logging_in) write();
    if (stream_) socket_->await_readable();
    if (stream_ && stream_->wants_to_write()) socket_->await_writable();

    if (phase_ == Phase::logging_in && plan.logged_in) {
        phase_ = Phase::up;
        since_ = now;
        broker_.reached = true;
        broker_.preferred = host_;
    }
    if (phase_ == Phase::idle && plan.wanted) now >= redial_ ? dial(now) : timer_.ring_by(redial_);
    if (phase_ == Phase::idle && !plan.wanted && !broker_.reached) backoff_.reset();
    if (phase_ != Phase::idle && phase_ != Phase::up) {
        if (now >= since_ + login_limit) {
            throw Error{ErrorCode::unavailable, fmt::format("no answer in {}", format_duration(login_limit))};
        }
        timer_.ring_by(since_ + login_limit);
    }
    set_pace(phase_ == Phase::up ? plan.pace : Duration{}, now);
    timer_.ring_by(plan.wake);
}

void Link::dial(Instant now) {
    if (failures_ == 0) host_ = broker_.preferred;
    const auto& host = broker_.hosts[host_];
    phase_ = Phase::connecting;
    since_ = now;
    socket_ = std::make_unique<Socket>(
        loop_, host.name, host.port, [this](std::error_code status) { connected(status); },
        [this] { turn(Input::read); });
}

void Link::connected(std::error_code status) {
    try {
        if (status) throw Error{ErrorCode::unavailable, lower(status.message())};
        stream_ = std::make_unique<Stream>(socket_->descriptor(), broker_.hosts[host_].name, broker_.tls);
    } catch (const Error& error) {
        fail(error, current_time());
        return;
    }
    phase_ = Phase::securing;
    turn(Input::leave);
}

void Link::read(Instant now) {
    if (input_.size() < unused_ + read_size / 2) input_.resize(unused_ + read_size);
    const auto space = std::span{input_}.subspan(unused_);
    const auto count = stream_->read(space);
    if (count == 0) return;
    // TLS may hold more input, which the socket will not announce.
    if (count == space.size()) timer_.ring_by(now);
    const std::string_view input{input_.data(), unused_ + count};
    const auto rest = input.substr(protocol_.receive(input, now));
    std::memmove(input_.data(), rest.data(), rest.size());
    unused_ = rest.size();
}

void Link::write() {
    auto& output = protocol_.output();
    while (!sending_.empty() || !output.empty()) {
        if (sending_.empty()) {
            sending_.swap(output);
            if (sending_.size() >= Protocol::output_limit) wake(Hurry::yes);
        }
        sent_ += stream_->write(std::string_view{sending_}.substr(sent_));
        if (sent_ < sending_.size()) return;
        sent_ = 0;
        sending_.clear();
        if (sending_.capacity() > 4 * Protocol::output_limit) sending_.shrink_to_fit();
    }
}

// Leaving a socket unread is not enough: each packet would still wake the loop. A high low-water mark stops that.
void Link::set_pace(Duration pace, Instant now) {
    const bool paced = pace > Duration{};
    if (paced) timer_.ring_by(now + pace);
    if (paced == paced_) return;
    paced_ = paced;
    if (socket_) socket_->set_low_water(paced ? paced_low_water : 1);
    if (!paced) wake(Hurry::yes);  // For any wake that was skipped since the step.
}

void Link::fail(const Error& cause, Instant now) {
    const bool was_up = std::exchange(phase_, Phase::idle) == Phase::up;
    stream_.reset();
    socket_.reset();
    sending_ = {};
    unused_ = sent_ = 0;
    paced_ = false;
    protocol_.closed();
    wake(Hurry::yes);

    const auto host = name_of(broker_.hosts[host_]);
    if (was_up) {
        failures_ = 0;
        verdict_.reset();
        if (now - since_ >= proven_after) backoff_.reset();
        redial_ = now + backoff_.next();
        broker_.preferred = (host_ + 1) % broker_.hosts.size();
        protocol_.down(
            {{ErrorCode::unavailable, fmt::format("lost the connection to {}: {}", host, cause.what())}, false});
        return;
    }
    auto verdict = verdict_ && !verdict_->retryable() ? *verdict_ : cause.with_context("cannot connect to " + host);
    host_ = (host_ + 1) % broker_.hosts.size();
    if (++failures_ < broker_.hosts.size()) {
        verdict_ = std::move(verdict);
        return;
    }
    failures_ = 0;
    verdict_.reset();
    redial_ = now + backoff_.next();
    protocol_.down({{broker_.reached ? ErrorCode::unavailable : verdict.code(), verdict.what()}, !broker_.reached});
}

}  // namespace millrace::net
