// An OpenTelemetry span for each attempt, as middleware. It prints OTLP JSON lines, which the Collector's otlpjsonfile
// receiver reads. With the OpenTelemetry SDK, start and end its span in the same two places.

#include <millrace/millrace.hpp>

#include <iostream>
#include <random>

using millrace::Json;

std::string random_hex(std::size_t digits) {
    thread_local std::mt19937_64 random{std::random_device{}()};
    std::string text(digits, '0');
    for (auto& digit : text) digit = "0123456789abcdef"[random() % 16];
    return text;
}

std::string nanoseconds_now() {
    return std::to_string(std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds{1});
}

Json attribute(const char* key, std::string_view value) {
    return Json::object({{"key", key}, {"value", Json::object({{"stringValue", value}})}});
}

bool is_id(std::string_view hex) {
    return hex.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
           hex.find_first_not_of('0') != std::string_view::npos;
}

struct Span {
    explicit Span(const millrace::Context& context) {
        const auto parent = context.message().header("traceparent").value_or("");
        const bool continues = parent.size() >= 55 && is_id(parent.substr(3, 32)) && is_id(parent.substr(36, 16));
        const auto trace = continues ? std::string{parent.substr(3, 32)} : random_hex(32);
        const auto id = random_hex(16);
        traceparent = "00-" + trace + '-' + id + "-01";
        json = Json::object({{"traceId", trace},
                             {"spanId", id},
                             {"parentSpanId", continues ? parent.substr(36, 16) : ""},
                             {"name", "process " + std::string{context.handle()}},
                             {"kind", 5},  // Consumer.
                             {"startTimeUnixNano", nanoseconds_now()},
                             {"attributes", Json::array({attribute("messaging.destination.name", context.queue()),
                                                         attribute("messaging.message.id", context.message().id())})}});
    }

    void end(const millrace::Outcome& outcome) {
        json["endTimeUnixNano"] = nanoseconds_now();
        if (!outcome.is_ok()) json["status"] = Json::object({{"code", 2}, {"message", outcome.reason()}});
        std::cout << R"({"resourceSpans":[{"scopeSpans":[{"spans":[)" + json.dump() + "]}]}]}\n";
    }

    std::string traceparent;
    Json json;
};

int main(int argc, char** argv) {
    millrace::App app;
    app.middleware([](millrace::Context& context, const millrace::Next& next) {
        Span span{context};
        context.trace(span.traceparent);
        context.finally([span](const millrace::Outcome& outcome) mutable { span.end(outcome); });
        return next();
    });

    app.job("order", [](const Json& order, millrace::Context& context) { context.publish("ship", order); });
    app.job("ship", [](const Json&) {});
    return app.run(argc, argv);
}
