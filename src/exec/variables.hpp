#pragma once

#include <millrace/message.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace millrace::child {

/// A child's environment: ours without the brokers' URLs, and what it is told of its work. A sender chooses only the
/// values, and the part of a name that follows MILLRACE_HEADER_.
class Variables {
public:
    Variables(std::string_view handle, int slot);

    void describe(const Message& message, std::string_view traceparent);

    /// An empty value leaves the variable unset. One that an environment cannot hold is named in MILLRACE_OMITTED.
    void set(std::string_view name, std::string_view value);

    /// As NAME=VALUE.
    const std::vector<std::string>& all() const { return all_; }

private:
    void describe_headers(const Headers& headers);

    std::vector<std::string> all_;
    std::string omitted_;
    std::size_t added_bytes_ = 0;
};

}  // namespace millrace::child
