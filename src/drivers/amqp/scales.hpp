#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "drivers/amqp/unsettled.hpp"

namespace millrace::amqp {

/// Holds a consumer to the bytes of its window, though a prefetch counts only messages. It does nothing until the
/// bodies in hand are far too heavy, since that costs a new subscription. Then it narrows the window until they get
/// lighter.
class Scales {
public:
    /// Zero leaves the last allowance, for what is still on its way when a window closes.
    void allow(std::size_t bytes) {
        if (bytes > 0) allowance_ = bytes;
    }

    std::uint32_t narrow(std::uint32_t window) const {
        if (heavy_ == 0) return window;
        return static_cast<std::uint32_t>(std::min<std::size_t>(window, std::max<std::size_t>(allowance_ / heavy_, 1)));
    }

    /// Whether a body of this size fits beside those that are held.
    bool weigh(std::size_t size, const Unsettled& held) {
        if (allowance_ > 0 && held.size() > 0 && (held.bytes() + size) / slack > allowance_) {
            heavy_ = std::max({heavy_, size, allowance_ / held.size()});
            largest_ = weighed_ = 0;
            return false;
        }
        largest_ = std::max(largest_, size);
        if (++weighed_ % sample == 0 && std::exchange(largest_, 0) <= heavy_ / 2) heavy_ /= 2;
        return true;
    }

private:
    static constexpr std::size_t slack = 4, sample = 32;

    std::size_t allowance_ = 0;
    std::size_t heavy_ = 0;                  ///< What each message is taken to weigh.
    std::size_t largest_ = 0, weighed_ = 0;  ///< Of the sample so far.
};

}  // namespace millrace::amqp
