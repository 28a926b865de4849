#include <millrace/worker.hpp>

#include "runtime/crew.hpp"

namespace millrace {

Worker::Worker(std::unique_ptr<detail::Crew> crew) : crew_(std::move(crew)) {}
Worker::Worker(Worker&& other) noexcept = default;
Worker& Worker::operator=(Worker&& other) noexcept = default;
Worker::~Worker() = default;

void Worker::stop() { crew_->stop(); }

int Worker::wait() {
    // In turns, because the grace period may begin at any time, and must hold even if the supervisor is stuck logging.
    while (true) {
        if (const auto code = crew_->wait(std::chrono::milliseconds{100})) return *code;
    }
}

Health Worker::health() const { return crew_->supervisor().health(); }
std::string Worker::admin_url() const { return crew_->admin_url(); }
void Worker::pause(std::string_view handle) { crew_->supervisor().pause(handle, true); }
void Worker::resume(std::string_view handle) { crew_->supervisor().pause(handle, false); }

}  // namespace millrace
