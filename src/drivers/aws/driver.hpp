#pragma once

#include <millrace/driver.hpp>

#include <memory>

namespace millrace::aws {

struct Settings;

/// The driver for `sqs://REGION` and `sns://REGION`: queues on SQS, and topics on SNS.
std::unique_ptr<driver::Driver> make_driver(const Url& url);

std::unique_ptr<driver::Driver> make_driver_with(Settings settings);

}  // namespace millrace::aws
