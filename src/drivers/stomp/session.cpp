#include "drivers/stomp/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace millrace::stomp {
namespace {

using std::chrono::milliseconds;

/// How many heart-beats either side may miss. ActiveMQ allows no slack of its own, so it is promised the longer time.
constexpr int patience = 3;

/// In CONNECT nothing should be escaped, but ActiveMQ unescapes it all the same.
std::string login_text(std::string_view text) {
    std::string out;
    for (const char c : text) out.append(c == '\\' ? 2 : 1, c);
    return out;
}

}  // namespace

Error error_of(const Frame& frame) {
    std::string message;
    append_unescaped(message, frame.field("message"));
    // ActiveMQ gives no codes. The body is a stack trace, whose first line names the exception.
    const auto clues = lower(message + ' ' + std::string{frame.body.substr(0, frame.body.find('\n'))});
    const auto says = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [&](std::string_view word) { return clues.find(word) != std::string::npos; });
    };
    auto code = ErrorCode::unavailable;
    if (says({"not authorized", "not authenticated", "password is invalid", "securityexception", "access refused"})) {
        code = ErrorCode::denied;
    } else if (says({"resourceallocationexception"})) {
        code = ErrorCode::full;
    } else if (says({"protocolexception: the maximum"})) {
        code = ErrorCode::too_large;
    } else if (says({"protocolexception", "messageformatexception", "invaliddestinationexception"})) {
        code = ErrorCode::invalid_argument;
    }
    return {code, message.empty() ? "the broker sent an error with no text" : printable(clip(message, 500))};
}

Session::Session(const Settings& settings, const Destination* subscription)
    : settings_(settings),
      client_id_(subscription != nullptr && subscription->kind == Destination::Kind::durable ? subscription->client_id
                                                                                             : "") {}

void Session::opened(Instant now) {
    state_ = State::logging_in;
    last_spoke_ = last_heard_ = now;
    const auto interval = std::chrono::ceil<milliseconds>(settings_.heartbeat).count();
    put_frame(output_, "CONNECT",
              {{"accept-version", "1.2"},
               {"host", login_text(settings_.host)},
               {"login", login_text(settings_.user)},
               {"passcode", login_text(settings_.password)},
               {"client-id", login_text(client_id_)},
               {"heart-beat", fmt::format("{},{}", patience * interval, interval)}});
}

std::size_t Session::receive(std::string_view input, Instant now) {
    last_heard_ = now;
    input_size_ = input.size();
    while (const auto* frame = parser_.next(input)) {
        if (state_ == State::logging_in) {
            accept_login(*frame);
        } else if (state_ == State::open) {
            heard_message_ = frame->command == "MESSAGE";
            hear(*frame);
        } else if (state_ == State::quitting && frame->command == "ERROR") {
            throw error_of(*frame);
        } else if (frame->command == "RECEIPT" && frame->field("receipt-id") == "quit") {
            state_ = State::gone;
        }
    }
    return input_size_ - input.size();
}

void Session::accept_login(const Frame& frame) {
    if (frame.command == "ERROR") throw error_of(frame);
    // Artemis and RabbitMQ would take every frame, and then drop what is sent to a virtual topic.
    const auto server = frame.field("server");
    if (frame.command != "CONNECTED" || frame.field("version") != "1.2" || !server.starts_with("ActiveMQ/")) {
        throw Error{ErrorCode::unsupported,
                    fmt::format("the server calls itself {}, and this driver needs ActiveMQ Classic with STOMP 1.2",
                                quote(clip(server, 80)))};
    }
    const auto offer = split(frame.field("heart-beat"), ',');
    const auto offered = [&](std::size_t index) -> Duration {
        return milliseconds{index < offer.size() ? parse_number<std::uint32_t>(offer[index]).value_or(0) : 0};
    };
    const auto ours = settings_.heartbeat;
    speak_every_ = offered(1) > Duration{} ? ours : Duration{};
    hear_within_ = offered(0) > Duration{} && ours > Duration{} ? patience * std::max(offered(0), ours) : Duration{};
    name_.clear();
    append_unescaped(name_, frame.field("session"));
    state_ = State::open;
}

net::Plan Session::step(Instant now) {
    auto plan = act(now);
    // ActiveMQ leaves Nagle's algorithm on, so its next message waits for our TCP ack, which alone would take 40 ms.
    if (std::exchange(heard_message_, false) && is_open() && output_.empty() && plan.pace == Duration{})
        output_ += '\n';
    plan.logged_in = state_ >= State::open;
    if (plan.logged_in) plan.wake = std::min(plan.wake, beat(now));
    return plan;
}

Instant Session::beat(Instant now) {
    auto next = never;
    if (hear_within_ > Duration{}) {
        next = last_heard_ + hear_within_;
        if (now >= next) throw Error{ErrorCode::unavailable, "it was silent for " + format_duration(hear_within_)};
    }
    if (speak_every_ == Duration{} || !is_open()) return next;
    if (output_.empty() && now >= last_spoke_ + speak_every_) output_ += '\n';
    if (!output_.empty()) last_spoke_ = now;
    return std::min(next, last_spoke_ + speak_every_);
}

void Session::quit() {
    put_frame(output_, "DISCONNECT", {{"receipt", "quit"}});
    state_ = State::quitting;
}

void Session::closed() {
    disconnected();
    state_ = State::closed;
    parser_ = {};
    output_.clear();
}

}  // namespace millrace::stomp
