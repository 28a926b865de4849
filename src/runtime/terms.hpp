#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/alarm.hpp"

namespace millrace::detail {

/// For one try at opening a handle. Short, because a worker cannot stop in the middle of one.
inline constexpr std::chrono::seconds open_timeout{5};

/// What all the handles of one worker share.
struct Terms {
    bool drain = false;
    std::shared_ptr<Alarm> alarm = std::make_shared<Alarm>();     ///< The supervisor's.
    std::shared_ptr<std::atomic<std::uint64_t>> attempts_left{};  ///< Null for no limit.
};

}  // namespace millrace::detail
