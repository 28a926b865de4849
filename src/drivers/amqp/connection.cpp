#include "drivers/amqp/connection.hpp"

namespace millrace::amqp {

Connection::Connection(net::Loop& loop, net::Broker& broker, const Settings& settings)
    : loop_(loop), session_(settings) {
    loop_.call([&] { link_.emplace(loop_, broker, session_); });
}

Connection::~Connection() {
    loop_.call([this] { link_.reset(); });
}

void Connection::admit(Tenant& tenant) {
    loop_.post([this, &tenant] {
        session_.admit(tenant);
        wake(net::Hurry::yes);
    });
}

void Connection::evict(Tenant& tenant) {
    loop_.call([&] {
        session_.evict(tenant);
        wake(net::Hurry::yes);
    });
}

std::future<void> Connection::quit() {
    const auto gone = std::make_shared<std::promise<void>>();
    auto future = gone->get_future();
    loop_.post([this, gone] {
        session_.quit([gone] { gone->set_value(); });
        wake(net::Hurry::yes);
    });
    return future;
}

}  // namespace millrace::amqp
