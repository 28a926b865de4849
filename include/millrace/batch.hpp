#pragma once

#include <millrace/context.hpp>
#include <millrace/detail/body.hpp>
#include <millrace/export.hpp>
#include <millrace/message.hpp>
#include <millrace/options.hpp>
#include <millrace/outcome.hpp>

#include <cstddef>
#include <stop_token>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace {

namespace detail {
struct Batch;
}

/// A batch handler's view of its worker. It lasts until the handler returns. An index is a position in the span that
/// the handler was given, and one past its end throws Error. What is not given an outcome here gets the handler's.
class MILLRACE_API BatchContext {
public:
    BatchContext(const BatchContext&) = delete;
    BatchContext& operator=(const BatchContext&) = delete;

    std::size_t size() const noexcept;
    const Message& message(std::size_t index) const;

    /// Retries this member alone.
    void fail(std::size_t index, Text why) { complete(index, Outcome::error(std::move(why))); }

    /// Gives this member any outcome. It stands even if the handler then throws.
    void complete(std::size_t index, Outcome outcome);

    /// For what belongs to one member: its `reply`, or a `publish` whose failure retries it alone.
    Context& member(std::size_t index);

    /// Publishes without waiting. No member is acked before this is confirmed, and all are retried if it fails.
    template <class T>
    void publish(std::string_view handle, const T& value, const PublishOptions& options = {}) const {
        send(handle, detail::Body{value}, options);
    }

    /// These are as on Context.
    std::string_view handle() const noexcept;
    int slot() const noexcept;
    std::stop_token stopping() const;
    std::stop_token stop_token() const;

    /// What a handler that takes a span of `T` is given. A member that cannot be decoded leaves the batch.
    template <class T>
    std::vector<T> arguments() {
        std::vector<T> values;
        values.reserve(size());
        while (values.size() < size()) {
            try {
                if constexpr (std::is_same_v<T, Message>) {
                    values.push_back(message(values.size()));
                } else {
                    values.push_back(detail::decode<T>(source(values.size())));
                }
            } catch (...) {
                drop(values.size());
            }
        }
        return values;
    }

private:
    friend struct detail::Access;
    explicit BatchContext(detail::Batch& batch) : batch_(&batch) {}
    detail::Source source(std::size_t index) const;
    void drop(std::size_t index);
    void send(std::string_view handle, detail::Body&& body, const PublishOptions& options) const;

    detail::Batch* batch_;
};

}  // namespace millrace
