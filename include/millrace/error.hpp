#pragma once

#include <millrace/export.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

enum class ErrorCode {
    invalid_argument,  ///< A URL, name, option or value that can never work.
    unsupported,       ///< This broker, or this build, cannot honour the request.
    not_found,         ///< The queue, topic or file is missing, and we may not create it.
    unroutable,        ///< The broker had nowhere to put the message.
    denied,            ///< A refused login, right or certificate.
    too_large,         ///< Past a limit of size, count or nesting.
    undecodable,       ///< The bytes are not what the type or event format needs.
    corrupt,           ///< Stored data is damaged, foreign or from a newer format.
    unavailable,       ///< The broker cannot be reached. Retryable.
    timeout,           ///< No answer came in time. Retryable.
    full,              ///< The broker has no room just now. Retryable.
    handler_failed,    ///< The user's code failed. Retryable.
};

/// Every error that the library throws or reports. Branch on `code()`, never on the text.
class MILLRACE_API Error : public std::runtime_error {
public:
    Error(ErrorCode code, const std::string& text);
    Error(const Error&) noexcept = default;
    Error& operator=(const Error&) noexcept = default;
    ~Error() override = default;

    const char* what() const noexcept override { return text_->c_str(); }

    ErrorCode code() const noexcept { return code_; }

    /// Whether the same call may succeed later.
    bool retryable() const noexcept;

    /// What a program that ends for this reason exits with: 2 if its arguments or configuration can never work, else 1.
    int exit_code() const noexcept;

    /// For a failed publish: true if the broker may have taken the message all the same.
    bool may_arrive() const noexcept { return may_arrive_; }

    /// This error, marked as `may_arrive()`.
    Error with_unknown_outcome() const;

    /// This error, reading "CONTEXT: TEXT".
    Error with_context(std::string_view context) const;

private:
    // Copies cross threads. The base shares its text inside the standard library, where ThreadSanitizer cannot see.
    std::shared_ptr<const std::string> text_;
    ErrorCode code_;
    bool may_arrive_ = false;
};

/// Thrown by `publish_all`. It has the first failure's code; every index that it does not list was confirmed.
class MILLRACE_API PublishError : public Error {
public:
    PublishError(const Error& summary, std::vector<std::size_t> failed) : Error(summary), failed_(std::move(failed)) {}

    /// Positions in the range, ascending.
    const std::vector<std::size_t>& failed() const noexcept { return failed_; }

private:
    std::vector<std::size_t> failed_;
};

/// The failures of the handlers of one message, or of the listeners of one event, in registration order.
class MILLRACE_API AggregateError : public Error {
public:
    struct Part {
        std::string handler;
        std::string reason;
        std::exception_ptr exception;  ///< Null if the handler returned its failure.
    };

    AggregateError(std::string_view handle, std::vector<Part> failures);

    const std::vector<Part>& failures() const noexcept { return failures_; }

private:
    std::vector<Part> failures_;
};

}  // namespace millrace
