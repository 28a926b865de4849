#pragma once

#include <millrace/detail/body.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>

#include <memory>
#include <string_view>

#include "client/endpoint.hpp"
#include "client/replies.hpp"

namespace millrace::detail {

/// A request that has been sent. The route must outlast it.
class Request {
public:
    /// Blocks until there is a reply queue, for at most `timeout`. Throws where the broker has none.
    Request(const Route& route, Body& body, Duration timeout, const PublishOptions& options);
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    ~Request();

    bool answered() const { return replies_->wait(*call_, {}); }

    /// Blocks for the rest of the timeout, and then does as `reply_now` does.
    Message reply() const;

    /// Throws unless a handler has replied.
    Message reply_now() const;

private:
    const Route* route_;
    Duration timeout_;
    Deadline deadline_;
    Replies* replies_ = nullptr;
    std::shared_ptr<Replies::Call> call_;
};

/// Tells whoever sent `request` that no reply will come. It does not block, and a failure goes unreported.
void reply_with_error(const Route& route, const Message& request, std::string_view reason);

}  // namespace millrace::detail
