#include "drivers/amqp/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/text.hpp"
#include "drivers/amqp/channel.hpp"

namespace millrace::amqp {
namespace {

using namespace std::literals;

constexpr auto protocol_header = "AMQP\0\0\x09\x01"sv;
constexpr std::uint32_t smallest_frame = 4096, largest_frame = 128 * 1024;

}  // namespace

void Session::evict(Tenant& tenant) {
    std::erase(tenants_, &tenant);
    tenant.leave();
}

void Session::quit(std::function<void()> gone) {
    if (!is_open() || blocked_) {
        gone();
        return;
    }
    gone_ = std::move(gone);
    state_ = State::quitting;
    send(0, request::close_connection());
}

void Session::opened(Instant now) {
    state_ = State::greeting;
    last_heard_ = last_spoke_ = now;
    output_.append(protocol_header);
}

std::size_t Session::receive(std::string_view input, Instant now) {
    last_heard_ = now;
    if (state_ == State::greeting && !input.starts_with(static_cast<char>(Frame::Type::method))) {
        throw Error{ErrorCode::unavailable, "it does not answer in AMQP 0-9-1; check the port, and amqp: or amqps:"};
    }
    auto rest = input;
    while (const auto frame = take_frame(rest)) {
        if (frame->channel != 0) {
            on_channel_frame(*frame);
        } else if (frame->type == Frame::Type::method) {
            on_connection_method(*frame);
        }
    }
    return input.size() - rest.size();
}

void Session::on_connection_method(const Frame& frame) {
    const auto advance = [this](State from, State to) {
        if (std::exchange(state_, to) != from) malformed();
    };
    switch (frame.method()) {
        case Method::connection_start:
            advance(State::greeting, State::logging_in);
            major_version_ = read_major_version(frame);
            send(0, request::log_in(settings_.user, settings_.password));
            break;
        case Method::connection_tune:
            advance(State::logging_in, State::opening);
            tune(read_tuning(frame));
            send(0, request::open_connection(settings_.vhost));
            break;
        case Method::connection_open_ok: advance(State::opening, State::open); break;
        case Method::connection_blocked: blocked_ = printable(Reader{frame.arguments()}.short_string()); break;
        case Method::connection_unblocked: blocked_.reset(); break;
        case Method::connection_close: refused(read_reply(frame));
        case Method::connection_close_ok: throw Error{ErrorCode::unavailable, "the connection is closed"};
        default: break;
    }
}

void Session::tune(const Tuning& offer) {
    if (offer.frame_max != 0 && offer.frame_max < smallest_frame) malformed();
    tuning_ = {.channel_max = offer.channel_max == 0 ? std::numeric_limits<std::uint16_t>::max() : offer.channel_max,
               .frame_max = offer.frame_max == 0 ? largest_frame : std::min(offer.frame_max, largest_frame),
               .heartbeat = static_cast<std::uint16_t>(settings_.heartbeat.count())};
    send(0, request::tune(tuning_));
}

void Session::refused(const Reply& reply) const {
    if (state_ >= State::open || (reply.code != Reply::access_refused && reply.code != Reply::not_allowed)) {
        throw Error{ErrorCode::unavailable, reply.text};
    }
    const bool at_login = state_ == State::logging_in;
    throw Error{ErrorCode::denied, fmt::format("user {} was refused; check the {}: {}", quote(settings_.user),
                                               at_login ? "user name and password" : "vhost", reply.text)};
}

void Session::on_channel_frame(const Frame& frame) {
    const auto found = channels_.find(frame.channel);
    if (found == channels_.end()) return;
    Channel* channel = found->second;
    if (frame.type == Frame::Type::method && frame.method() == Method::channel_close) {
        const auto reply = read_reply(frame);
        send(frame.channel, request::channel_closed());
        if (channel == nullptr) return;  // It crossed our own close, which still gets its answer.
        channels_.erase(found);
        channel->refuse(reply);
    } else if (channel != nullptr) {
        channel->receive(frame);
    } else if (frame.type == Frame::Type::method && frame.method() == Method::channel_close_ok) {
        channels_.erase(found);
    }
}

net::Plan Session::step(Instant now) {
    net::Plan plan{.logged_in = state_ >= State::open};
    std::optional<Duration> pace;
    for (auto* tenant : tenants_) {
        const auto wish = tenant->step(now);
        plan.wake = std::min(plan.wake, wish.wake);
        plan.wanted = plan.wanted || wish.connection;
        if (wish.pace) pace = std::min(*wish.pace, pace.value_or(Duration::max()));
    }
    plan.pace = pace.value_or(Duration{});
    if (is_open() && settings_.heartbeat > 0s) plan.wake = std::min(plan.wake, beat(now));
    return plan;
}

Instant Session::beat(Instant now) {
    // The broker skips a beat after any other traffic, so a healthy one can be silent for a whole heartbeat.
    const Duration patience = 2 * settings_.heartbeat;
    const Duration interval = Duration{settings_.heartbeat} / 2;
    if (now >= last_heard_ + patience) {
        throw Error{ErrorCode::unavailable, fmt::format("no heartbeat for {}", format_duration(patience))};
    }
    if (output_.empty() && now >= last_spoke_ + interval) put_frame(output_, {Frame::Type::heartbeat, 0, {}});
    if (!output_.empty()) last_spoke_ = now;
    return std::min(last_heard_ + patience, last_spoke_ + interval);
}

void Session::closed() {
    state_ = State::closed;
    blocked_.reset();
    output_ = {};
    for (const auto& [number, channel] : std::exchange(channels_, {})) {
        if (channel != nullptr) channel->forget();
    }
    for (auto* tenant : tenants_) tenant->disconnected();
    if (gone_) std::exchange(gone_, {})();
}

void Session::down(const net::Outage& outage) {
    for (auto* tenant : tenants_) tenant->down(outage);
}

std::uint16_t Session::enrol(Channel& channel) {
    if (channels_.size() >= tuning_.channel_max) return 0;
    // In rotation, so that a number just closed is the last to be used again.
    do {
        last_channel_ = static_cast<std::uint16_t>(last_channel_ % tuning_.channel_max + 1);
    } while (!channels_.emplace(last_channel_, &channel).second);
    return last_channel_;
}

void Session::send(std::uint16_t channel, const Request& request) {
    put_frame(output_, {Frame::Type::method, channel, request.payload});
}

}  // namespace millrace::amqp
