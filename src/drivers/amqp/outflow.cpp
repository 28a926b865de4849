#include "drivers/amqp/outflow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "drivers/amqp/attach.hpp"
#include "drivers/amqp/properties.hpp"

namespace millrace::amqp {
namespace {

using State = Letter::State;

/// The class, the weight and the size of the body come before the properties.
constexpr std::size_t header_overhead = 12;

/// A quorum queue also rejects for a moment while it is being deleted or made, so a message gets a few tries.
constexpr int most_rejections = 4;

constexpr std::string_view direct_reply_prefix = "amq.rabbitmq.reply-to.";

class Declarations final : public Errand {
public:
    Declarations(Session& session, const std::vector<Request>& requests) : Errand(session) {
        run(requests, [this] { finish(); });
    }
};

/// From "message size 20 is larger than configured max size 10".
std::optional<std::size_t> size_limit_in(const Reply& reply) {
    if (!reply.says("message size") || !reply.says("max size")) return std::nullopt;
    return parse_number<std::size_t>(std::string_view{reply.text}.substr(reply.text.rfind(' ') + 1));
}

Error for_a_message(const Error& error) {
    return error.code() == ErrorCode::not_found ? Error{ErrorCode::unroutable, error.what()} : error;
}

Error rejection() { return {ErrorCode::full, "RabbitMQ rejected the message: a queue is full, or has failed"}; }

std::string id_of(const Letter& letter) {
    const auto native = native_mark + std::string{letter.properties()};
    driver::Incoming incoming;
    std::vector<driver::Header> headers;
    Arena arena{0};
    read_properties(native, {}, incoming, headers, arena);
    return std::string{incoming.record.id};
}

}  // namespace

Outflow::Outflow(Session& session, const driver::Address& address, driver::Declare declare, Backlog& backlog)
    : session_(session),
      address_(address),
      declare_(declare),
      to_topic_(address.kind == driver::Address::Kind::topic),
      to_callers_(address.kind == driver::Address::Kind::replies),
      queue_(session.settings().queue_of(address)),
      backlog_(backlog),
      channel_(session, this) {}

Instant Outflow::step(Instant now) {
    if (resend_ && backlog_.owed() == 0) start_over();
    if (!resend_ && !setback_ && session_.is_open() && now >= retry_at_) advance(now);
    if (!resend_ && std::exchange(setback_, false)) retry_at_ = now + backoff_.next();
    if (now >= backlog_.next_deadline()) backlog_.expire(now, overdue());
    return std::min(backlog_.next_deadline(), now < retry_at_ ? retry_at_ : never);
}

void Outflow::advance(Instant now) {
    while (auto* letter = backlog_.next()) {
        if (letter->deadline <= now) {
            backlog_.expire(now, overdue());
        } else if (const auto fault = fault_in(*letter)) {
            backlog_.fail(*letter, *fault);
        } else if (must_wait(*letter)) {
            return;
        } else if (!is_prepared_for(*letter)) {
            if (!errand_) start(Task::attach);
            if (!errand_->done()) return;
            end_errand();
            if (setback_) return;
        } else {
            if (channel_.number() == 0) channel_.ask(request::confirm_publishes());
            if (channel_.number() == 0) return;
            write(*letter);
            held_alone_ = letter->suspect;
            backlog_.mark_written();
        }
    }
    errand_.reset();
}

std::optional<Error> Outflow::fault_in(const Letter& letter) const {
    const bool lost_its_place = !to_callers_ && letter.rejections > 0 && letter.serial < last_confirmed_;
    if (lost_its_place) return rejection();
    if (letter.body_size > size_limit_) {
        return Error{ErrorCode::too_large,
                     fmt::format("the body is {}, and RabbitMQ's max_message_size is {}; send a reference to the data",
                                 format_bytes(letter.body_size), format_bytes(size_limit_))};
    }
    if (header_overhead + letter.properties_size > session_.max_payload()) {
        return Error{ErrorCode::too_large,
                     fmt::format("the key and headers take {}, and must fit in a frame of {}; move data to the body",
                                 format_bytes(letter.properties_size), format_bytes(session_.max_payload()))};
    }
    return std::nullopt;
}

bool Outflow::must_wait(const Letter& letter) const {
    if (session_.blocked() || session_.output().size() >= net::Protocol::output_limit) return true;
    // A refusal closes the channel, and loses the confirms of the messages before it.
    return backlog_.owed() > 0 && (held_alone_ || letter.suspect || letter.body_size > proven_size_);
}

// The ladder takes a message whether or not its destination exists, so that is checked again for each lot.
bool Outflow::is_prepared_for(const Letter& letter) const {
    return attached_ && (letter.rungs == 0 || letter.serial <= checked_through_);
}

void Outflow::start(Task task) {
    task_ = task;
    if (task == Task::build_ladder) {
        const bool may = declare_ == driver::Declare::yes;
        errand_ = std::make_unique<Declarations>(
            session_, may ? ladder::declarations(needed_rungs_, made_rungs_, address_) : std::vector<Request>{});
        return;
    }
    needed_rungs_ = 0;
    backlog_.for_each([this](const Letter& letter) {
        needed_rungs_ |= letter.rungs;
        checking_through_ = letter.serial;
    });
    // A new exchange would have none of the old one's bindings, and would confirm and drop all that it was sent.
    errand_ = std::make_unique<Attach>(session_, address_, exchange_gone_ ? driver::Declare::no : declare_,
                                       Attach::Role::producer);
}

void Outflow::end_errand() {
    auto error = std::exchange(errand_, nullptr)->error();
    const bool for_ladder = task_ == Task::build_ladder;
    if (!error && for_ladder) {
        made_rungs_ |= needed_rungs_;
        checked_through_ = checking_through_;
    } else if (!error) {
        attached_ = true;
        exchange_gone_ = false;
        if (needed_rungs_ != 0) start(Task::build_ladder);
    } else if (error->retryable() || (for_ladder && error->code() == ErrorCode::not_found)) {
        trouble_ = error;
        made_rungs_ = 0;
        setback_ = true;
    } else {
        if (for_ladder) error = error->with_context("cannot declare millrace.delay.*, which delays need");
        backlog_.for_each([&](Letter& letter) {
            const bool concerned = letter.serial <= checking_through_ && (!for_ladder || letter.rungs != 0);
            if (concerned && letter.state == State::waiting) backlog_.fail(letter, for_a_message(*error));
        });
    }
}

void Outflow::write(const Letter& letter) {
    const bool routed = to_topic_ || to_callers_;
    const auto entrance = letter.rungs == 0 ? std::string{} : ladder::entrance(letter.rungs);
    const std::string_view exchange = to_topic_ && letter.rungs == 0 ? address_.name : entrance;
    const std::string_view key = routed ? letter.routing_key() : queue_;
    const bool mandatory = !routed || letter.rungs != 0;
    const auto channel = channel_.number();
    auto& out = session_.output();

    begin_frame(out, Frame::Type::method, channel, sizeof(Method) + 5 + exchange.size() + key.size());
    put(out, static_cast<std::uint32_t>(Method::basic_publish), std::uint16_t{0});
    put_short_string(out, exchange);
    put_short_string(out, key);
    out.push_back(static_cast<char>(mandatory));
    out.push_back(Frame::end);

    begin_frame(out, Frame::Type::header, channel, header_overhead + letter.properties_size);
    put(out, basic_class, std::uint16_t{0}, std::uint64_t{letter.body_size});
    out.append(letter.properties()).push_back(Frame::end);

    for (std::size_t at = 0; at < letter.body_size; at += session_.max_payload()) {
        put_frame(out, {Frame::Type::body, channel, letter.body().substr(at, session_.max_payload())});
    }
}

void Outflow::heard(const Frame& frame) {
    if (frame.type != Frame::Type::method || frame.method() == Method::basic_return) {
        returns_.add(frame);
        if (returns_.size() > 0) on_return();
    } else if (frame.method() == Method::basic_ack || frame.method() == Method::basic_nack) {
        on_confirm(frame);
    }
}

// A return has no number, but it comes before its confirm and in the order of publishing. Twins can be mistaken for
// each other only if the queue was deleted between them, and then the first has gone with it.
void Outflow::on_return() {
    const auto batch = returns_.take(0);
    const auto& record = batch.items.front().record;
    auto* letter = backlog_.find_written(
        [&](const Letter& candidate) { return candidate.body() == record.body && id_of(candidate) == record.id; });
    if (letter == nullptr) return;
    letter->state = State::returned;
    trouble_ = Error{ErrorCode::unroutable, letter->rungs == 0 ? fmt::format("queue {} does not exist", quote(queue_))
                                                               : "a queue of the delay ladder does not exist"};
    if (declare_ == driver::Declare::no) {
        backlog_.fail(*letter, *trouble_);
    } else {
        resend_ = setback_ = true;
    }
}

void Outflow::on_confirm(const Frame& frame) {
    Reader reader{frame.arguments()};
    const auto number = reader.number<std::uint64_t>();
    const bool multiple = (reader.number<std::uint8_t>() & 1U) != 0;
    const bool taken = frame.method() == Method::basic_ack;
    backlog_.confirm(number, multiple, [&](Letter& letter) {
        if (letter.state == State::returned) return;
        if (taken) {
            proven_size_ = std::max(proven_size_, letter.body_size);
            last_confirmed_ = std::max(last_confirmed_, letter.serial);
            backlog_.answer(letter);
            backoff_.reset();
            trouble_.reset();
        } else if (to_topic_ || ++letter.rejections == most_rejections) {
            backlog_.fail(letter, rejection());
            backoff_.reset();
        } else {
            letter.exposed = resend_ = setback_ = true;
        }
    });
}

void Outflow::refused(const Reply& reply) {
    trouble_ = for_a_message(error_of(reply));
    const auto limit = size_limit_in(reply);
    size_limit_ = limit.value_or(size_limit_);
    const bool missing = reply.missing();
    exchange_gone_ = exchange_gone_ || (missing && to_topic_);
    const bool alone = backlog_.owed() == 1;
    bool first = true, passed = false;
    setback_ = trouble_->retryable();
    backlog_.for_each([&](Letter& letter) {
        if (letter.state != State::written) return;
        letter.state = State::waiting;
        if (limit) {
            // The broker read nothing from the oversized message on. `fault_in` fails that one.
            passed = passed || letter.body_size > *limit;
            letter.exposed = letter.exposed || !passed;
        } else if (alone && !setback_ && (!missing || letter.suspect)) {
            letter.doubted = false;
            backlog_.fail(letter, *trouble_);
        } else {
            letter.doubted = letter.doubted || !alone;
            // A missing exchange is no one message's fault, so trying one is enough.
            letter.suspect = letter.suspect || std::exchange(first, false) || !missing;
        }
    });
    start_over();
}

void Outflow::start_over() {
    resend_ = false;
    channel_.close();
    errand_.reset();
    returns_ = {};
    attached_ = false;
    checked_through_ = 0;
    made_rungs_ = 0;
    backlog_.rewind();
}

void Outflow::disconnected() {
    backlog_.for_each([this](Letter& letter) {
        if (letter.state != State::written) return;
        letter.exposed = true;
        if (to_callers_ && session_.major_version() == 3 && letter.routing_key().starts_with(direct_reply_prefix))
            suspect_direct_reply(letter);
    });
    size_limit_ = max_body;
    start_over();
}

// RabbitMQ 3 drops the connection over a direct reply address that is garbled, or whose node has gone. So one that has
// lost us a second connection, all alone, has no caller.
void Outflow::suspect_direct_reply(Letter& letter) {
    letter.suspect = true;
    if (std::exchange(letter.cut_off, true)) backlog_.answer(letter);
}

void Outflow::down(const net::Outage& outage) {
    trouble_ = outage.error;
    if (!outage.error.retryable()) backlog_.for_each([&](Letter& letter) { backlog_.fail(letter, outage.error); });
    backlog_.next();
}

void Outflow::stop() {
    backlog_.expire(never, overdue());
    start_over();
}

Error Outflow::overdue() const {
    if (const auto& reason = session_.blocked()) {
        return {ErrorCode::timeout, fmt::format("RabbitMQ has blocked publishers: {}", *reason)};
    }
    return trouble_ && trouble_->retryable() ? *trouble_
                                             : Error{ErrorCode::timeout, "RabbitMQ did not confirm it in time"};
}

}  // namespace millrace::amqp
