#pragma once

#include <millrace/millrace.hpp>

#include <atomic>
#include <cstdlib>
#include <optional>

#include "conformance/fixture.hpp"
#include "stub.hpp"

namespace aws_test {

using namespace std::chrono_literals;
using conformance::eventually;
using conformance::numbers;
using conformance::sorted;
using conformance::take_bodies;
using conformance::Texts;
using millrace::ErrorCode;
using millrace::Json;
using std::chrono::steady_clock;

/// Puts a stub between the driver and the emulator, for the faults that an emulator never has.
class BehindStub : public conformance::OnBroker {
protected:
    /// Nothing means that the emulator answers.
    using Fault = std::function<std::optional<Answer>(const Asked&)>;

    /// Returns a URL that leads through the stub. The fault may be called on several threads at once.
    std::string through(Fault fault, const std::string& parameters = "&poll_wait=1s") {
        stub.emplace([this, fault = std::move(fault)](const Asked& asked) {
            auto answer = fault ? fault(asked) : std::nullopt;
            return answer ? *answer : forward(asked.action(), asked.body);
        });
        return "sqs://us-east-1?endpoint=" + stub->url() + parameters;
    }

    Answer forward(const std::string& action, std::string body) const {
        auto reply = millrace::aws::fetch(
            {.url = millrace::Url::parse(url).parameters.at("endpoint"),
             .headers = {"Content-Type: application/x-amz-json-1.0", "X-Amz-Target: AmazonSQS." + action},
             .body = std::move(body),
             .patience = 30s,
             .direct = true},
            {});
        return {static_cast<int>(reply.status), reply.body};
    }

    /// Returns its URL.
    std::string create_queue(const std::string& queue_name, const Json& attributes) const {
        const auto request = Json::object({{"QueueName", queue_name}, {"Attributes", attributes}});
        return Json::parse(forward("CreateQueue", request.dump()).body).at("QueueUrl").as<std::string>();
    }

    /// A worker that notes each body in `seen`.
    millrace::App app_on(const std::string& where, millrace::HandleOptions options = {}) {
        millrace::App app{{.url = where}};
        app.logger([this](const millrace::LogRecord& record) { log.add(record.text); });
        app.queue(name, std::move(options));
        app.on(name, [this](const millrace::Message& message) { seen.add(message.body()); });
        return app;
    }

    /// Publishes and handles until `enough`, and expects no loss and no token in the log. The stub is the container's
    /// credential service too: it counts its calls in `faults`, fails the second, and takes back the third token.
    void work_on_tokens_of(millrace::Duration life, const std::function<bool()>& enough);

    static int stop(millrace::Worker& worker) {
        worker.stop();
        return worker.wait();
    }

    conformance::Seen seen;
    std::atomic<int> faults = 0;
    std::optional<Stub> stub;
};

}  // namespace aws_test
