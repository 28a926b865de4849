#include "drivers/amqp/channel.hpp"

namespace millrace::amqp {
namespace {

bool is_unasked(const Frame& frame) {
    if (frame.type != Frame::Type::method) return true;
    switch (frame.method()) {
        case Method::basic_deliver:
        case Method::basic_return:
        case Method::basic_ack:
        case Method::basic_nack:
        case Method::basic_cancel: return true;
        default: return false;
    }
}

}  // namespace

void Channel::ask(const Request& request, Then then) {
    asked_.push_back(std::move(then));
    if (number_ == 0) {
        number_ = session_.enrol(*this);
        if (number_ == 0) {
            refuse({Reply::channel_error, "every channel of the connection is in use; raise the broker's channel_max"});
            return;
        }
        tell(request::open_channel());
    }
    tell(request);
}

void Channel::tell(const Request& request) {
    if (number_ != 0) session_.send(number_, request);
}

void Channel::close() {
    if (number_ == 0) return;
    tell(request::close_channel());
    session_.channels_[number_] = nullptr;
    forget();
}

void Channel::receive(const Frame& frame) {
    if (is_unasked(frame)) {
        if (listener_ != nullptr) listener_->heard(frame);
        return;
    }
    if (frame.method() == Method::channel_open_ok) return;
    if (asked_.empty()) malformed();
    const auto then = std::move(asked_.front());
    asked_.pop_front();
    if (then) then(read_reply(frame));
}

void Channel::refuse(const Reply& reply) {
    const auto then = asked_.empty() ? Then{} : std::move(asked_.front());
    forget();
    if (listener_ != nullptr) {
        listener_->refused(reply);
    } else if (then) {
        then(reply);
    }
}

void Channel::forget() {
    number_ = 0;
    asked_.clear();
}

}  // namespace millrace::amqp
