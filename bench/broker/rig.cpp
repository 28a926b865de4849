#include "rig.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "order.hpp"

namespace bench {

const std::string& url() {
    static const std::string text = std::getenv("BROKER_URL");
    return text;
}

bool on(std::initializer_list<std::string_view> schemes) {
    return std::ranges::any_of(schemes, [](std::string_view scheme) { return url().starts_with(scheme); });
}

std::int64_t usual_backlog() {
    if (on({"memory", "kafka"})) return 200'000;
    if (on({"sqlite"})) return 100'000;
    return on({"amqp"}) ? 20'000 : 10'000;
}

std::int64_t backlog_of(std::size_t body_bytes) {
    constexpr std::size_t most_bytes = 64'000'000;
    return std::min<std::int64_t>(usual_backlog(), most_bytes / body_bytes);
}

std::string fresh_name() { return "bench" + std::to_string(std::chrono::system_clock::now().time_since_epoch() / 1ns); }

App make_app(millrace::HandleOptions defaults, const std::string& broker) {
    App app{{.url = broker, .defaults = std::move(defaults)}};
    app.logger([](const millrace::LogRecord& record) {
        if (record.level == millrace::LogLevel::error) std::fprintf(stderr, "%s\n", record.text.c_str());
    });
    return app;
}

void fill(const millrace::Handle& handle, std::int64_t messages, int keys) {
    auto order = make_order(7);
    for (order.id = 0; order.id < messages; ++order.id) {
        handle.publish_async(order, {.key = keys == 0 ? "" : std::to_string(order.id % keys)});
    }
    handle.flush();
}

Usage work_through(App& app, Course& course) {
    auto worker = app.start();
    const auto usage = course.finish();
    worker.stop();
    if (worker.wait() != 0) throw std::runtime_error{"the worker failed"};
    return usage;
}

double rate(std::int64_t messages, const Usage& usage) { return static_cast<double>(messages) / usage.wall.count(); }

Figures costs(const std::string& prefix, std::int64_t messages, const Usage& usage) {
    const auto each = [&](auto total) { return static_cast<double>(total) / static_cast<double>(messages); };
    return {{prefix + "rate", rate(messages, usage)},
            {prefix + "cpu_us", each(usage.cpu / 1us)},
            {prefix + "new", each(usage.allocations)},
            {prefix + "sleeps", each(usage.sleeps)}};
}

double percentile(std::vector<double> samples, int percent) {
    std::ranges::sort(samples);
    return samples.at(samples.size() * percent / 100);
}

void with_pipe(const std::string& command, const char* mode, const std::function<void(std::FILE*)>& use) {
    std::FILE* pipe = popen(command.c_str(), mode);
    if (pipe != nullptr) use(pipe);
    if (pipe == nullptr || pclose(pipe) != 0) throw std::runtime_error{"this command failed: " + command};
}

}  // namespace bench
