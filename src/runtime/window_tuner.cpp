#include "runtime/window_tuner.hpp"

#include <algorithm>
#include <cmath>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration work_in_hand = 100ms;
constexpr std::size_t bytes_in_hand = std::size_t{16} << 20U;

/// A few quick messages are weak evidence, so the window gets deep in a few steps.
constexpr double largest_step = 16;

}  // namespace

WindowTuner::WindowTuner(int concurrency, std::optional<int> prefetch, const driver::Capabilities& capabilities,
                         int batch, Duration between_starts)
    : concurrency_(concurrency),
      batch_(batch),
      limit_(std::max(capabilities.max_window, 1U)),
      between_starts_(between_starts),
      messages_(std::min(prefetch ? *prefetch : places(0), limit_)),
      fixed_(prefetch.has_value()),
      shrink_ratio_(capabilities.elastic_window ? 1.5 : 3) {}

// Under a rate, a slot that is not needed yet gets no message.
std::uint32_t WindowTuner::places(std::size_t busy_slots) const {
    const auto slots = between_starts_ == 0s ? concurrency_ : std::min<std::size_t>(busy_slots + 1, concurrency_);
    return static_cast<std::uint32_t>(std::min<std::size_t>(slots * batch_, limit_));
}

driver::Window WindowTuner::window() const {
    // The bytes never stand between a slot and its message.
    const auto for_slots =
        static_cast<std::size_t>(std::exp2(std::ceil(std::log2(mean_bytes_ * places(concurrency_) + 1))));
    return {messages_, std::max(bytes_in_hand, 2 * for_slots)};
}

void WindowTuner::arrived(std::size_t messages, std::size_t bytes) {
    // A mean over about the last 64, so that a run of large messages shows quickly.
    const double weight = mean_bytes_ == 0 ? 1 : std::min(static_cast<double>(messages) / 64, 1.0);
    mean_bytes_ += weight * (static_cast<double>(bytes) / static_cast<double>(messages) - mean_bytes_);
}

std::uint32_t WindowTuner::ceiling() const {
    const double fitting = std::max<double>(bytes_in_hand / (mean_bytes_ + 1), places(concurrency_) + 1);
    return static_cast<std::uint32_t>(std::min<double>(fitting, limit_));
}

void WindowTuner::retune(Instant now, std::size_t parked, std::size_t busy_slots) {
    if (fixed_) return;
    const double current = messages_;
    double wanted = places(busy_slots) + 2 * static_cast<double>(parked);
    if (handled_ > 0 && busy_ / handled_ < slow) {
        const auto pace = std::max<Duration>({busy_ / handled_, std::min(between_starts_, slow) * concurrency_, 1ns});
        const double spare = std::ceil(concurrency_ * (work_in_hand / std::chrono::duration<double>{pace}));
        wanted += std::min(spare, current * largest_step);
    }
    wanted = std::min<double>(wanted, ceiling());

    const bool starved = parked + places(busy_slots) > messages_;
    const bool proven = handled_ >= std::min(messages_, 64U);
    const bool worthwhile = wanted >= current * 1.5 || wanted == limit_;
    const bool grow = wanted > current && (starved || (proven && worthwhile));
    const bool period_over = handled_ > 0 && now - since_ >= 1s;
    const bool shrink = current > 2.0 * ceiling() || (period_over && wanted * shrink_ratio_ <= current);
    if (grow || shrink) messages_ = static_cast<std::uint32_t>(wanted);
    if (grow || shrink || period_over || since_ == Instant{}) restart(now);
}

void WindowTuner::stall(Instant now, std::size_t parked) {
    const auto needed = places(concurrency_) + parked;
    if (!fixed_ && static_cast<double>(needed) * shrink_ratio_ <= messages_)
        messages_ = static_cast<std::uint32_t>(needed);
    restart(now);
}

void WindowTuner::restart(Instant now) {
    since_ = now;
    handled_ = 0;
    busy_ = {};
}

}  // namespace millrace::detail
