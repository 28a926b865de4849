#pragma once

#include <millrace/driver.hpp>

#include <string>
#include <string_view>

#include "drivers/aws/settings.hpp"

namespace millrace::aws {

/// A queue or topic as AWS knows it.
struct Name {
    std::string name{};      ///< With no dot, but for a last ".fifo".
    std::string account{};   ///< Empty for our own.
    std::string location{};  ///< The queue's URL or the topic's ARN, if the user gave one.
    bool exact = false;      ///< Given whole as a URL or an ARN, and so somebody else's to create.
    std::string origin{};    ///< The queue that a URL or an ARN names, without its suffixes.

    bool fifo() const { return name.ends_with(".fifo"); }
};

// These take a name, a queue URL or an ARN, with any suffixes. They throw for what AWS would refuse.
Name queue_named(std::string_view text, const Settings& settings);
Name topic_named(std::string_view text, const Settings& settings);

/// The topic or queue that takes what is sent to this address.
Name name_of(const driver::Address& address, const Settings& settings);

/// The account in a queue URL.
std::string_view account_in(std::string_view queue_url);

}  // namespace millrace::aws
