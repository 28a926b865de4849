#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/alarm.hpp"

namespace millrace::detail {

/// What all the handles of one worker share.
struct Terms {
    bool drain = false;
    std::shared_ptr<Alarm> alarm = std::make_shared<Alarm>();     ///< The supervisor's.
    std::shared_ptr<std::atomic<std::uint64_t>> attempts_left{};  ///< Null for no limit.
};

}  // namespace millrace::detail
