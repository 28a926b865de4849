#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_tcp_socket.h>
#endif

#include <memory>
#include <stdexcept>

#include "client.hpp"
#include "rig.hpp"

namespace bench {
namespace {

constexpr amqp_channel_t channel = 1;

void check_amqp(bool succeeded) {
    if (!succeeded) throw std::runtime_error{"the bare AMQP client failed"};
}

auto open_channel() {
    const auto broker = millrace::Url::parse(url());
    const auto& host = broker.hosts.at(0);
    std::unique_ptr<amqp_connection_state_t_, decltype(&amqp_destroy_connection)> link{amqp_new_connection(),
                                                                                       amqp_destroy_connection};
    check_amqp(amqp_socket_open(amqp_tcp_socket_new(link.get()), host.name.c_str(), host.port.value_or(5672)) == 0);
    check_amqp(amqp_login(link.get(), "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN,
                          broker.user.value_or("guest").c_str(), broker.password.value_or("guest").c_str())
                   .reply_type == AMQP_RESPONSE_NORMAL);
    check_amqp(amqp_channel_open(link.get(), channel) != nullptr);
    return link;
}

void publish_to_amqp(const std::string& name, const std::function<std::string()>& next) {
    const auto link = open_channel();
    check_amqp(amqp_confirm_select(link.get(), channel) != nullptr);
    amqp_basic_properties_t properties{};
    properties._flags = AMQP_BASIC_DELIVERY_MODE_FLAG;
    properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    for (auto body = next(); !body.empty(); body = next()) {
        check_amqp(amqp_basic_publish(link.get(), channel, amqp_empty_bytes, amqp_cstring_bytes(name.c_str()), 1, 0,
                                      &properties, {body.size(), body.data()}) == 0);
        amqp_frame_t confirm;
        for (timeval no_wait{}; amqp_simple_wait_frame_noblock(link.get(), &confirm, &no_wait) == 0;) continue;
        amqp_maybe_release_buffers(link.get());
    }
    amqp_connection_close(link.get(), AMQP_REPLY_SUCCESS);
}

void consume_from_amqp(const std::string& name, const std::function<bool(std::string_view)>& handle) {
    const auto link = open_channel();
    check_amqp(amqp_basic_qos(link.get(), channel, 0, 1000, 0) != nullptr);
    check_amqp(amqp_basic_consume(link.get(), channel, amqp_cstring_bytes(name.c_str()), amqp_empty_bytes, 0, 0, 0,
                                  amqp_empty_table) != nullptr);
    for (bool more = true; more; amqp_maybe_release_buffers(link.get())) {
        amqp_envelope_t envelope;
        timeval patience{.tv_sec = 10, .tv_usec = 0};
        check_amqp(amqp_consume_message(link.get(), &envelope, &patience, 0).reply_type == AMQP_RESPONSE_NORMAL);
        more = handle({static_cast<const char*>(envelope.message.body.bytes), envelope.message.body.len});
        check_amqp(amqp_basic_ack(link.get(), channel, envelope.delivery_tag, 0) == 0);
        amqp_destroy_envelope(&envelope);
    }
}

}  // namespace

Client bare_amqp() { return {publish_to_amqp, consume_from_amqp}; }

}  // namespace bench
