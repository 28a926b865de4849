#pragma once

#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/time.hpp>

#include <memory>
#include <string_view>

namespace millrace {

namespace detail {
struct Route;
}

/// One message from `receive`, to be settled once. Move-only; use it from one thread at a time.
/// Dropped unsettled, it goes back to its queue.
class MILLRACE_API Delivery {
public:
    Delivery(Delivery&& other) noexcept = default;
    Delivery& operator=(Delivery&& other) noexcept;
    ~Delivery();

    const Message& message() const noexcept { return message_; }

    /// Removes the message. It does not wait for the broker; the handle's `flush()` does.
    void ack();

    /// Sends it round again after `delay`, as its next attempt. Blocks until the copy is confirmed, and if that fails
    /// it throws and stays unsettled.
    void retry_after(Duration delay);

    /// Moves it to the dead-letter queue. Blocks and throws as `retry_after` does.
    void reject(std::string_view why);

private:
    friend struct detail::Access;
    Delivery(Message message, std::shared_ptr<const detail::Route> route);
    const detail::Route& unsettled() const;
    void release() noexcept;

    Message message_;
    std::shared_ptr<const detail::Route> route_;  // Null once settled.
};

}  // namespace millrace
