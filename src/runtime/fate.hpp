#pragma once

#include <millrace/driver.hpp>

#include <optional>

namespace millrace::detail {

/// What becomes of a message whose attempt did not simply succeed.
struct Fate {
    enum class Kind {
        ack,
        release,
        stop,    ///< Release it, and end the worker.
        hold,    ///< The copy waits here, with the original unacked.
        block,   ///< It stays here unacked, and so its key's later messages wait too.
        resend,  ///< The copy waits on the broker, and then the original is acked.
        dead,    ///< The copy goes to the dead-letter queue, and then the original is acked.
    };

    Kind kind = Kind::release;
    driver::Batch copy{};
    Duration wait{};
    Timestamp due{};
    bool counted = true;              ///< For a wait: whether an attempt was used up.
    bool failed = false;              ///< A handler failed, whatever comes of it.
    std::optional<Duration> pause{};  ///< For the whole handle: what it relies on is down.
};

}  // namespace millrace::detail
