#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bench {

/// The two ends of a queue that exists. Each call opens a connection of its own, and throws on any failure.
struct Client {
    /// Sends, durably and without waiting, what `next` gives until that is empty. `next` blocks to set the pace.
    void (*publish)(const std::string& name, const std::function<std::string()>& next);

    /// Gives `handle` each body until it returns false.
    void (*consume)(const std::string& name, const std::function<bool(std::string_view)>& handle);
};

/// Plain loops on rabbitmq-c and librdkafka, without TLS.
Client bare_amqp();
Client bare_kafka();

}  // namespace bench
