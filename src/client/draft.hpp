#pragma once

#include <millrace/detail/body.hpp>
#include <millrace/driver.hpp>
#include <millrace/events.hpp>
#include <millrace/options.hpp>

#include <string>
#include <vector>

#include "client/endpoint.hpp"

namespace millrace::detail {

/// A user's message, checked and laid out for a driver. It views its arguments, so it lasts for one call.
/// The constructors throw Error for what no broker would take.
class Draft {
public:
    Draft(const Route& route, Body& body, const PublishOptions& options);
    Draft(const Route& route, std::string_view event, Body& payload, const EventOptions& options);

    /// The answer to `request`, which came by `route`.
    Draft(const Route& route, const Message& request, Body& body, const PublishOptions& options);

    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;

    /// Adds one of Millrace's own headers. The views must last as long as this does.
    void mark(std::string_view name, std::string_view value);

    Destination& destination() const { return *destination_; }

    /// Blocks to prepare the destination if it is new, and fits the message to it. Throws what that broker refuses.
    Publisher& address();

    /// Reports `error` from `address` as a receipt would have been.
    void fail(const Error& error, PublishCallback done) { destination_->publisher().fail(error, std::move(done)); }

    /// Once only.
    driver::Outgoing&& take() { return std::move(message_); }

private:
    void lay_out(Body& body, const PublishOptions& options);
    void add_job_options(int priority, std::string_view unique, Duration unique_for);
    void check_job_options(const driver::Capabilities& capabilities) const;
    void add_headers(const Headers& headers);
    void add_forwarded_headers(const Message& forwarded, std::size_t given);
    void choose_destination(bool routed);
    void check_limits() const;
    [[noreturn]] void refuse(ErrorCode code, const std::string& why) const;

    const Route* route_;
    Destination* destination_;
    driver::Outgoing message_;
    std::vector<driver::Header> headers_;
    std::optional<EncodedEvent> event_;
    std::string due_, priority_text_;
    int priority_ = 0;
};

}  // namespace millrace::detail
