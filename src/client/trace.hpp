#pragma once

#include <millrace/driver.hpp>

#include <string_view>
#include <utility>
#include <vector>

namespace millrace::detail {

/// While one exists, what this thread publishes carries the W3C trace context of the message that it is handling.
class Trace {
public:
    /// `parent`, if any, replaces the message's own. Both must outlast this.
    explicit Trace(const driver::Record& cause, std::string_view parent = {})
        : cause_(&cause), parent_(parent), outer_(std::exchange(current, this)) {}
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    ~Trace() { current = outer_; }

    static void replace_parent(const driver::Record& cause, std::string_view parent) {
        if (current != nullptr && current->cause_ == &cause) current->parent_ = parent;
    }

    /// Adds this thread's context, unless the headers have one already.
    static void add_to(std::vector<driver::Header>& headers) {
        if (current != nullptr) current->add(headers);
    }

    static bool is_its_header(std::string_view name);
    static bool is_valid(std::string_view traceparent);

private:
    void add(std::vector<driver::Header>& headers) const;

    static inline thread_local constinit Trace* current = nullptr;

    const driver::Record* cause_;
    std::string_view parent_;
    Trace* outer_;
};

}  // namespace millrace::detail
