#include "runtime/station.hpp"

#include <cstring>

namespace millrace::detail {

Station::Station(const std::shared_ptr<const Plan>& plan, const Terms& terms)
    : alarm_(terms.alarm),
      clock_(plan->route->connection->shared_clock()),
      flow_(plan->settings, terms, [this, weak = std::weak_ptr{plan}] {
          const auto owned = weak.lock();
          return std::make_shared<Attempt>(owned, shared_from_this(), owned->route->blank_message());
      }) {}

bool Station::wait_for_task() {
    std::unique_lock lock{mutex_};
    ++sleeping_slots_;
    while (!flow_.has_task() && !flow_.finished()) {
        work_.wait(lock);
        slot_waking_ = false;
    }
    --sleeping_slots_;
    return !flow_.finished();
}

void Station::wait_until_finished() {
    std::unique_lock lock{mutex_};
    work_.wait(lock, [this] { return flow_.finished(); });
}

Station::Link Station::link() const {
    const std::scoped_lock lock{mutex_};
    return link_;
}

std::vector<std::optional<Error>> Station::take_link_changes() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(link_changes_, {});
}

void Station::stop() {
    change([](Flow& flow) { flow.stop(); });
    stopping_.request_stop();
}

void Station::link(const Error* down) noexcept {
    {
        const std::scoped_lock lock{mutex_};
        const bool same = down != nullptr ? link_.down && link_.down->retryable() == down->retryable() &&
                                                std::strcmp(link_.down->what(), down->what()) == 0
                                          : link_.up;
        if (same) return;
        const bool first_success = down == nullptr && !link_.down;
        link_.up = down == nullptr;
        link_.connects += link_.up ? 1 : 0;
        link_.down = link_.up ? std::nullopt : std::optional{*down};
        if (!first_success) link_changes_.push_back(link_.down);
    }
    alarm_->ring();
}

void Station::deliver(driver::Batch batch) noexcept {
    change([&](Flow& flow) { flow.deliver(std::move(batch)); });
}

void Station::lost(driver::Token first, driver::Token last) noexcept {
    change([&](Flow& flow) { flow.lost(first, last); });
}

void Station::probed(std::uint64_t ticket, driver::Backlog backlog) noexcept {
    {
        const std::scoped_lock lock{mutex_};
        link_.probe = ticket;
        link_.backlog = backlog;
    }
    alarm_->ring();
}

}  // namespace millrace::detail
