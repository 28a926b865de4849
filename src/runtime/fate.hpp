#pragma once

#include <millrace/driver.hpp>

namespace millrace::detail {

/// What becomes of a message whose attempt did not simply succeed.
struct Fate {
    enum class Kind {
        ack,
        release,
        stop,    ///< Release it, and end the worker.
        hold,    ///< The copy waits here, with the original unacked.
        resend,  ///< The copy waits on the broker, and then the original is acked.
        dead,    ///< The copy goes to the dead-letter queue, and then the original is acked.
    };

    Kind kind = Kind::release;
    driver::Batch copy{};
    Duration wait{};
    Timestamp due{};
};

}  // namespace millrace::detail
