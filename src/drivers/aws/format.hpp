#pragma once

// How a record travels on SQS and SNS. docs/drivers/sqs.md describes the format.

#include <millrace/driver.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/aws/api.hpp"

namespace millrace::aws {

/// What shapes a message on its way to one address.
struct Shape {
    Service service = Service::sqs;
    bool fifo = false;
    bool to_group = false;  ///< It goes straight to a group's queue, where it must not be taken for an envelope.
    bool dead = false;      ///< Our own headers may be left out to make it fit.
    std::size_t max_bytes = 0;
};

/// One message, ready to join a batch.
struct Entry {
    std::string text{};
    std::size_t bytes = 0;  ///< As AWS counts them.
    std::string group{};    ///< The FIFO group id.
};

/// On FIFO, `unique` is the deduplication id.
Entry encode(const driver::Outgoing& message, const Shape& shape, std::string_view unique);

Request send_request(Service service, std::string_view location, std::span<const Entry* const> entries);

Request receive_request(std::string_view queue_url, std::size_t count, std::chrono::seconds wait,
                        std::chrono::seconds visibility);

struct Received {
    driver::Batch batch{};
    std::vector<std::string> handles{};  ///< The receipt handle of each item.
};

/// Tokens count up from `first`. Throws Error if the reply is not JSON.
Received read_received(std::string_view reply, bool enveloped, driver::Token first);

}  // namespace millrace::aws
