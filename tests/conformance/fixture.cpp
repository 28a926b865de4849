#include "fixture.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

namespace conformance {
namespace {

using Clock = std::chrono::steady_clock;

std::string broker_url() {
    const char* url = std::getenv("BROKER_URL");
    if (url == nullptr) throw std::runtime_error{"set BROKER_URL to the broker that is to be tested"};
    return url;
}

std::string unique_name() {
    std::random_device random;
    return "t" + std::to_string(random()) + std::to_string(random());
}

}  // namespace

void Seen::add(std::string_view text) {
    const std::scoped_lock lock{mutex_};
    texts_.emplace_back(text);
    changed_.notify_all();
}

Texts Seen::now() const { return await(0); }

Texts Seen::await(std::size_t count) const {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, patience, [&] { return texts_.size() >= count; });
    return texts_;
}

bool eventually(const std::function<bool()>& condition) {
    for (const auto deadline = Clock::now() + patience; !condition(); std::this_thread::sleep_for(5ms)) {
        if (Clock::now() > deadline) return false;
    }
    return true;
}

Texts numbers(int count) {
    Texts texts;
    texts.reserve(count);
    for (int i = 0; i < count; ++i) texts.push_back(std::to_string(i));
    return texts;
}

Texts sorted(Texts texts) {
    std::ranges::sort(texts, {},
                      [](const std::string& text) { return std::pair{text.size(), std::string_view{text}}; });
    return texts;
}

std::vector<millrace::Delivery> receive(const millrace::Handle& handle, std::size_t count) {
    std::vector<millrace::Delivery> all;
    for (const auto deadline = Clock::now() + patience; all.size() < count && Clock::now() < deadline;) {
        for (auto& delivery : handle.receive(count - all.size(), 2s)) all.push_back(std::move(delivery));
    }
    return all;
}

std::vector<millrace::Message> take(const millrace::Handle& handle, std::size_t count) {
    std::vector<millrace::Message> messages;
    for (auto& delivery : receive(handle, count)) {
        messages.push_back(delivery.message());
        delivery.ack();
    }
    handle.flush();
    return messages;
}

Texts take_bodies(const millrace::Handle& handle, std::size_t count) {
    Texts bodies;
    for (const auto& message : take(handle, count)) bodies.emplace_back(message.body());
    return bodies;
}

std::optional<millrace::ErrorCode> error_of(const std::function<void()>& call) {
    try {
        call();
        return std::nullopt;
    } catch (const millrace::Error& error) {
        return error.code();
    }
}

OnBroker::OnBroker()
    : url(broker_url()),
      name(unique_name()),
      broker(millrace::connect(url)),
      queue(broker.queue(name)),
      dead_letters(broker.queue(name + ".dead")) {}

std::string OnBroker::url_with(const std::string& parameter) const {
    return url + (url.find('?') == std::string::npos ? '?' : '&') + parameter;
}

millrace::driver::Capabilities OnBroker::capabilities() const { return capabilities_of({.name = name}); }

millrace::driver::Capabilities OnBroker::capabilities_of(const millrace::driver::Address& address) const {
    return millrace::driver::open(millrace::Url::parse(url))
        ->prepare(address, millrace::driver::Declare::yes, Clock::now() + patience);
}

millrace::App OnBroker::make_app(millrace::HandleOptions defaults) {
    // A stop waits out a long poll, so these are kept short.
    const bool polls = url.starts_with("sqs:");
    millrace::App app{{.url = polls ? url_with("poll_wait=1s") : url, .defaults = std::move(defaults)}};
    app.logger([this](const millrace::LogRecord& record) { log.add(record.text); });
    return app;
}

Texts OnBroker::left_in(const std::string& queue_name) const {
    Texts bodies;
    for (const auto& delivery : millrace::connect(url).queue(queue_name).receive(1000, a_moment)) {
        bodies.emplace_back(delivery.message().body());
    }
    return sorted(bodies);
}

}  // namespace conformance
