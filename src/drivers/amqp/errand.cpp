#include "drivers/amqp/errand.hpp"

namespace millrace::amqp {

Error error_of(const Reply& reply) {
    if (reply.missing()) return {ErrorCode::not_found, reply.text};
    switch (reply.code) {
        case Reply::access_refused: return {ErrorCode::denied, reply.text};
        case Reply::precondition_failed: return {ErrorCode::invalid_argument, reply.text};
        default: return {ErrorCode::unavailable, reply.text};
    }
}

void Errand::run(const std::vector<Request>& requests, const Next& next) {
    if (requests.empty()) next();
    for (const auto& request : requests) {
        ask(request, [this, next = &request == &requests.back() ? next : Next{}](const Reply& reply) {
            if (reply.code != Reply::ok) {
                fail(error_of(reply));
            } else if (next) {
                next();
            }
        });
    }
}

void Errand::finish() {
    done_ = true;
    channel_.close();
}

void Errand::fail(const Error& error) {
    error_ = error;
    finish();
}

}  // namespace millrace::amqp
